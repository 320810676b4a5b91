#include "history/run_reader.hpp"

#include <unordered_set>

#include "core/files.hpp"
#include "core/json/fields.hpp"
#include "core/result_json.hpp"

namespace lb::history {
namespace {

// All but the results and the clouds.
ResultFile head_of(const JsonNode& root) {
  check_version(root, kResultVersion);
  ResultFile file;
  int version = 0;
  const Fields fields(root);
  fields.required("version", version);
  fields.required("environment", file.environment);
  fields.optional("sweep_digest", file.sweep_digest);
  fields.optional("effort", file.effort);
  if (root.find("shard") && !fields.reads_null("shard")) file.shard.emplace();
  if (!root.find("networks") || fields.reads_null("networks")) return file;
  for (const JsonNode& item : root.at("networks").items()) {
    NetworkTotal& network = file.networks.emplace_back();
    list_network_times(Fields(item), network);
    Fields(item).optional("chosen", network.chosen);
  }
  return file;
}

}  // namespace

Reading RunReader::reading_from(const Skeleton& skeleton) {
  auto found = known_.find(skeleton.json);
  if (found == known_.end()) {
    constexpr size_t kMostKnown = 30'000;
    if (known_.size() >= kMostKnown) known_.clear();
    auto result = read_as<Result>(JsonNode::parse(skeleton.json, ""));
    mark_if_unchecked(result);
    const std::shared_ptr<const Subject> subject = subject_of(result);
    found = known_.emplace(skeleton.json, Known{std::move(result), subject}).first;
  }
  Result& result = found->second.result;
  if (skeleton.median_us && result.time_us) result.time_us->median = *skeleton.median_us;
  result.schedule_us = skeleton.schedule_us.value_or(result.schedule_us);
  result.pack_us = skeleton.pack_us.value_or(result.pack_us);
  return reading_of(result, found->second.subject);
}

Run RunReader::read_plain(const std::string& bytes) {
  std::vector<Reading> readings;
  std::unordered_set<std::string_view> ids;
  const std::string head = strip_results(bytes, [&](const Skeleton& skeleton) {
    readings.push_back(reading_from(skeleton));
    if (!ids.insert(readings.back().subject->id).second) throw InputError("an id appears twice");
  });
  return run_of(head_of(JsonNode::parse(head, "")), std::move(readings));
}

Run RunReader::read(const std::filesystem::path& path) {
  constexpr int64_t kMostBytes = int64_t{1} << 30;
  const std::string bytes = read_file(path, kMostBytes);
  try {
    return read_plain(bytes);
  } catch (const InputError&) {
    return run_of(read_result_file(path));
  }
}

}  // namespace lb::history
