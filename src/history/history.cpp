#include "history/history.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/text.hpp"
#include "stats/lines.hpp"
#include "stats/matching.hpp"

namespace lb::history {
namespace {

// The readings of one id on one device, by input.
using Tracks = std::map<uint64_t, std::vector<Point>>;

bool is_wanted(const Subject& subject, Cost cost, const Query& query) {
  return query.filters.empty() || std::ranges::any_of(query.filters, [&](const std::string& filter) {
           return glob_matches(filter, subject.id) || glob_matches(filter, subject.case_id) ||
                  glob_matches(filter, line_id(subject.id, cost));
         });
}

void count_if_left_out(const Subject& subject, const Query& query, LeftOut& left_out) {
  const bool is_plain = subject.status == Status::passed && !subject.disturbed;
  if (is_plain || subject.status == Status::unsupported || !is_wanted(subject, Cost::time_us, query)) return;
  ++(subject.status == Status::passed      ? left_out.disturbed
     : subject.status == Status::unchecked ? left_out.unchecked
                                           : left_out.failed);
}

std::map<std::pair<std::string_view, size_t>, Tracks> tracks_of(const std::vector<Run>& runs) {
  std::map<std::pair<std::string_view, size_t>, Tracks> tracks;
  std::vector<const Environment*> devices;
  // It spares most comparisons of ids.
  std::vector<std::unordered_map<const Subject*, std::vector<Point>*>> known;
  for (const Run& run : runs) {
    const auto is_alike = [&](const Environment* other) {
      return !stats::conditions_differ(*other, run.environment);
    };
    const size_t device = std::ranges::find_if(devices, is_alike) - devices.begin();
    if (device == devices.size()) devices.push_back(&run.environment);
    known.resize(devices.size());
    for (const Reading& reading : run.readings) {
      const Subject& subject = *reading.subject;
      if (subject.status != Status::passed) continue;
      std::vector<Point>*& track = known[device][&subject];
      if (track == nullptr) track = &tracks[{subject.id, device}][subject.input];
      track->push_back({&run, &reading});
    }
  }
  return tracks;
}

void add_series(const std::vector<Point>& track, bool has_other_inputs, const Query& query,
                std::vector<Series>& all) {
  std::map<std::string_view, std::shared_ptr<const std::vector<Point>>> latest;  // by configuration
  for (size_t i = 0; i < kCostCount; ++i) {
    const auto cost = static_cast<Cost>(i);
    if (!is_wanted(*track.front().reading->subject, cost, query)) continue;
    const bool is_of_config = std::ranges::count(kCostsOfConfig, cost) > 0;
    std::map<std::string_view, std::vector<Point>> by_config;
    for (const Point& point : track) {
      const std::string_view config = point.reading->subject->config;
      if (point.reading->cost(cost) >= 0) by_config[is_of_config ? config : ""].push_back(point);
    }
    for (const auto& [config, points] : by_config) {
      if (std::ranges::none_of(points, [&](const Point& point) { return point.reading->cost(cost) > 0; })) {
        continue;
      }
      auto& shared = latest[points.front().reading->subject->config];
      if (!shared || !std::ranges::equal(*shared, points, {}, &Point::reading, &Point::reading)) {
        shared = std::make_shared<const std::vector<Point>>(points);
      }
      all.push_back({cost, shared, has_other_inputs});
    }
  }
}

void find_trends(std::vector<Series>& all, double min_effect) {
  const double tested = std::ranges::count_if(
      all, [](const Series& series) { return is_time(series.cost) && series.points->size() >= kFewestRuns; });
#pragma omp parallel for schedule(dynamic, 16)
  for (Series& series : all) {
    Thresholds thresholds{.min_effect = min_effect};
    if (is_time(series.cost)) {
      thresholds.chance = kFalseFolders / std::max(tested, 1.0);
      double step_us = 0;
      for (const Point& point : *series.points) step_us = std::max(step_us, point.run->environment.timer_us);
      thresholds.resolution = stats::timer_floor_us(step_us, series.at(0).run->environment.timing);
    }
    series.trend = trend_of(series.values(), thresholds);
  }
}

std::vector<Finding> findings_of(const std::vector<Series>& all, std::vector<Move> Trend::*moves) {
  std::vector<Finding> findings;
  for (const Series& series : all) {
    for (const Move& move : series.trend.*moves) findings.push_back({&series, move});
  }
  std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
    return std::pair(&finding.to(), std::abs(std::log(finding.move.ratio())));
  });
  return findings;
}

}  // namespace

std::vector<double> Series::values() const {
  std::vector<double> values;
  values.reserve(points->size());
  for (const Point& point : *points) values.push_back(point.reading->cost(cost));
  return values;
}

History::History(Folder read, const Query& query) : folder(std::move(read)), min_effect(query.min_effect) {
  for (const Run& run : folder.runs) {
    for (const Reading& reading : run.readings) count_if_left_out(*reading.subject, query, left_out);
  }
  for (const auto& [key, tracks] : tracks_of(folder.runs)) {
    for (const auto& [input, track] : tracks) add_series(track, tracks.size() > 1, query, series);
  }
  find_trends(series, min_effect);
  changes = findings_of(series, &Trend::steps);
  drifts = findings_of(series, &Trend::drifts);
}

}  // namespace lb::history
