#include <nlohmann/json.hpp>

#include "core/json/stored_json.hpp"
#include "core/text.hpp"
#include "history/formats.hpp"

namespace lb::history {
namespace {

Json point_json(const Point& point) {
  const Environment& environment = point.run->environment;
  return {{"commit", environment.commit},
          {"labels", environment.labels},
          {"date", environment.date},
          {"file", point.run->name},
          {"config", point.reading->subject->config}};
}

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const auto& [series, move] : findings) {
    const auto amount = [cost = series->cost](double value) {
      return is_time(cost) ? rounded_json(value) : Json(std::llround(value));
    };
    const Environment& environment = series->at(move.to).run->environment;
    Json entry{{"id", series->id()},
               {"cost", name_of(series->cost)},
               {"ratio", rounded_json(move.ratio())},
               {"before", amount(move.before)},
               {"after", amount(move.after)}};
    entry.update(point_json(series->at(move.to)));
    entry.update({{"device", environment.device.name},
                  {"processors", environment.device.processors},
                  {"timing", name_of(environment.timing)},
                  {"input", text("{:016x}", series->subject().input)},
                  {"from", point_json(series->at(move.from))}});
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace

std::string history_json(const History& history) {
  Json skipped = Json::array();
  for (const auto& [name, reason] : history.folder.skipped)
    skipped.push_back({{"file", name}, {"reason", reason}});
  const auto [disturbed, unchecked, failed] = history.left_out;
  return json_document(
      {{"version", kHistoryVersion},
       {"runs", history.folder.runs.size()},
       {"series", history.series.size()},
       {"min_effect", history.min_effect},
       {"left_out", {{"disturbed", disturbed}, {"unchecked", unchecked}, {"failed", failed}}},
       {"skipped", skipped},
       {"changes", findings_json(history.changes)},
       {"drifts", findings_json(history.drifts)}});
}

}  // namespace lb::history
