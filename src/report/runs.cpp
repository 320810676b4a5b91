#include "report/runs.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "stats/matching.hpp"

namespace lb::report {
namespace {

bool have_same_sources(const ResultFile& run, const ResultFile& next) {
  const auto table_of = [](const ResultFile& file) {
    return file.environment.tuning.value_or(SourceFile()).digest;
  };
  return stats::have_same_contents(run.environment.plugins, next.environment.plugins) &&
         table_of(run) == table_of(next) && std::ranges::all_of(next.clouds, [&](const auto& cloud) {
           return !run.clouds.contains(cloud.first) ||
                  stats::have_same_contents(run.clouds.at(cloud.first).files, cloud.second.files);
         });
}

// Some labels are a shard's own, such as its job's id.
void keep_labels(const Environment& added, Environment& known) {
  for (const auto& [key, value] : added.labels) {
    std::string& values = known.labels.try_emplace(key, value).first->second;
    if (text(", {}, ", values).find(text(", {}, ", value)) == std::string::npos) values += ", " + value;
  }
}

bool continues(const ResultFile& run, const ResultFile& next) {
  if (run.environment.commit != next.environment.commit || run.environment.build != next.environment.build ||
      stats::conditions_differ(run.environment, next.environment) || !have_same_sources(run, next)) {
    return false;
  }
  const ResultsById known = results_by_id(run);
  return std::ranges::none_of(next.results, [&](const Result& result) { return known.contains(result.id); });
}

// The configuration of `auto` begins with the name of its pick.
bool stands_for_another(const Result& result, const std::vector<const Result*>& entrants,
                        double (*time_of)(const Result&)) {
  return result.variant == kAutoName && std::ranges::any_of(entrants, [&](const Result* other) {
           return time_of(*other) > 0 && result.config.starts_with(other->variant + "-");
         });
}

}  // namespace

void add_file(Runs& runs, const std::string& name, ResultFile file) {
  if (runs.empty() || !continues(runs.back().file, file)) {
    runs.push_back({name, std::move(file)});
    return;
  }
  runs.back().name += " + " + name;
  ResultFile& run = runs.back().file;
  std::ranges::move(file.results, std::back_inserter(run.results));
  std::ranges::move(file.networks, std::back_inserter(run.networks));
  run.clouds.merge(file.clouds);
  keep_ceilings(file.environment, run.environment);
  keep_labels(file.environment, run.environment);
}

ResultsById results_by_id(const ResultFile& file) {
  ResultsById results;
  for (const Result& result : file.results) results.emplace(result.id, &result);
  return results;
}

double shown_us(const Result& result) {
  return is_sound(result) && result.time_us ? result.time_us->median : 0;
}

double contest_us(const Result& result) { return median_us(result) > 0 ? shown_contest_us(result) : 0; }

double shown_contest_us(const Result& result) {
  if (shown_us(result) == 0 || result.both_gradients) return 0;
  return result.activity ? result.activity->gpu_us : shown_us(result);
}

double trusted_us(const Result& result) { return result.disturbed ? 0 : median_us(result); }

bool had_same_input(const Result& first, const Result& second) {
  return first.layer == second.layer && first.rows_in == second.rows_in && first.edges == second.edges &&
         first.input_digest == second.input_digest;
}

bool is_unchecked(const NetworkTotal& network, const std::vector<Result>& results) {
  return std::ranges::any_of(results, [&](const Result& result) {
    return result.status == Status::unchecked && std::ranges::count(network.chosen, result.id) > 0;
  });
}

std::string marks_of(const NetworkTotal& network, const std::vector<Result>& results) {
  const bool has_disturbed_part = std::ranges::any_of(results, [&](const Result& result) {
    return result.disturbed && std::ranges::count(network.chosen, result.id) > 0;
  });
  return text("{}{}", is_unchecked(network, results) ? " (unchecked)" : "",
              network.disturbed || has_disturbed_part ? " (disturbed)" : "");
}

std::string roundings_text(const Numerics& numerics) {
  std::vector<std::string> parts;
  if (numerics.accumulator_bits != Numerics().accumulator_bits)
    parts.push_back(text("{}-bit accumulator", numerics.accumulator_bits));
  if (numerics.tap_partials) parts.push_back(name_of(*numerics.tap_partials) + " tap partials");
  if (numerics.running_total) parts.push_back(name_of(*numerics.running_total) + " running total");
  if (numerics.derived_operand) parts.push_back(name_of(*numerics.derived_operand) + " derived operand");
  if (numerics.weight_gradient) parts.push_back(name_of(*numerics.weight_gradient) + " weight gradient");
  return join(parts, ", ");
}

std::string entrant_name(const Result& result) {
  const std::string prefix = result.case_id + "/";
  return result.id.starts_with(prefix) ? result.id.substr(prefix.size()) : result.variant;
}

bool Contest::is_uncovered() const {
  return std::ranges::none_of(entrants, [](const Result* result) { return has_run(*result); });
}

const Result* fastest_of(const std::vector<const Result*>& entrants, const Result* other_than,
                         double (*time_of)(const Result&)) {
  const Result* fastest = nullptr;
  for (const Result* result : entrants) {
    if (time_of(*result) == 0 || stands_for_another(*result, entrants, time_of)) continue;
    if (other_than != nullptr && result->variant == other_than->variant) continue;
    if (fastest == nullptr || time_of(*result) < time_of(*fastest)) fastest = result;
  }
  return fastest;
}

std::vector<Contest> contests_of(const ResultFile& file) {
  std::vector<Contest> contests;
  std::map<std::string_view, size_t> places;
  for (const Result& result : file.results) {
    const auto [place, is_new] = places.emplace(result.case_id, contests.size());
    if (is_new) contests.push_back({result.case_id});
    contests[place->second].entrants.push_back(&result);
  }
  for (Contest& contest : contests) {
    contest.winner = fastest_of(contest.entrants);
    contest.runner_up = fastest_of(contest.entrants, contest.winner);
  }
  return contests;
}

std::vector<TimeChange> changes_of(const Runs& runs) {
  std::vector<ResultsById> indexes;
  for (const Run& run : runs) indexes.push_back(results_by_id(run.file));
  std::vector<TimeChange> changes;
  for (const Result& after : runs.back().file.results) {
    TimeChange change{&after};
    for (const ResultsById& index : indexes) {
      const auto same = index.find(after.id);
      const bool is_comparable = same != index.end() && had_same_input(*same->second, after);
      change.times_us.push_back(is_comparable ? trusted_us(*same->second) : 0);
    }
    if (change.times_us.front() > 0 && change.times_us.back() > 0) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, {},
                           [](const TimeChange& one) { return -std::abs(std::log(one.ratio())); });
  return changes;
}

}  // namespace lb::report
