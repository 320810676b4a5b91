#include "history/run.hpp"

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "core/digest.hpp"
#include "core/result_json.hpp"

namespace lb::history {
namespace {

using SubjectsById = std::unordered_map<std::string_view, const Subject*>;

// Its input is that of its forward layers, whichever variants ran them: some join the two backward passes.
Reading network_reading(const NetworkTotal& network, const SubjectsById& results) {
  Subject subject{.id = network_id(network), .disturbed = network.disturbed};
  std::multiset<uint64_t> inputs;
  for (const std::string& id : network.chosen) {
    const auto found = results.find(id);
    if (found == results.end()) continue;
    const Subject& layer = *found->second;
    if (!layer.is_backward) inputs.insert(layer.input);
    if (layer.status != Status::passed) subject.status = layer.status;
    if (subject.rows == 0) subject.rows = layer.rows;
  }
  Digest digest;
  for (const uint64_t input : inputs) digest.add_word(input);
  subject.input = digest.bits();

  Reading reading{std::make_shared<const Subject>(subject)};
  reading.costs.fill(kUntold);
  if (subject.status == Status::passed && !subject.disturbed) {
    reading.costs[static_cast<size_t>(Cost::replayed_us)] = network.replayed_us;
  }
  return reading;
}

}  // namespace

std::shared_ptr<const Subject> subject_of(const Result& result) {
  Digest input;
  input.add(json_line(Json(result.layer)));
  input.add(std::vector{result.rows_in, result.rows_out, result.edges});
  input.add(result.input_digest);
  return std::make_shared<const Subject>(Subject{result.id, result.case_id, result.config, input.bits(),
                                                 result.rows_in, result.layer.is_backward(), result.status,
                                                 result.disturbed});
}

Reading reading_of(const Result& result, std::shared_ptr<const Subject> subject) {
  Reading reading{std::move(subject)};
  for (size_t i = 0; i < kCostCount; ++i) {
    const auto cost = static_cast<Cost>(i);
    reading.costs[i] = result.disturbed && is_time(cost) ? kUntold : cost_of(result, cost).value_or(kUntold);
  }
  return reading;
}

Run run_of(const ResultFile& file, std::vector<Reading> readings) {
  SubjectsById results;
  if (!file.networks.empty()) {
    for (const Reading& reading : readings) results[reading.subject->id] = reading.subject.get();
  }
  for (const NetworkTotal& network : file.networks) {
    if (network.replayed_us > 0) readings.push_back(network_reading(network, results));
  }
  readings.shrink_to_fit();
  return {"", file.environment, file.sweep_digest, file.shard.has_value(), std::move(readings)};
}

Run run_of(const ResultFile& file) {
  std::vector<Reading> readings;
  readings.reserve(file.results.size());
  for (const Result& result : file.results) readings.push_back(reading_of(result, subject_of(result)));
  return run_of(file, std::move(readings));
}

std::optional<double> seconds_of(const std::string& date) {
  std::tm parts{}, zone{};
  const char* rest = strptime(date.c_str(), "%Y-%m-%d", &parts);
  if (rest != nullptr && (*rest == 'T' || *rest == ' ')) rest = strptime(rest + 1, "%H:%M", &parts);
  double seconds = 0;
  if (rest != nullptr && *rest == ':') {
    char* end = nullptr;
    seconds = std::strtod(rest + 1, &end);
    rest = end;
  }
  if (rest != nullptr && *rest != 0) rest = strptime(rest, "%z", &zone);
  const auto day = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (rest == nullptr || *rest != 0 || !day.ok() || !(seconds >= 0 && seconds < 61)) return std::nullopt;
  return timegm(&parts) - zone.tm_gmtoff + seconds;
}

}  // namespace lb::history
