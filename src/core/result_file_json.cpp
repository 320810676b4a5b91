#include <set>

#include "core/fields_json.hpp"
#include "core/files.hpp"
#include "core/result_json.hpp"

namespace lb {

void to_json(Json& json, const Shard& shard) {
  json["index"] = shard.index;
  json["count"] = shard.count;
}

void from_json(const Json& json, Shard& shard) {
  read_required(json, "index", shard.index);
  read_required(json, "count", shard.count);
  if (shard.index < 0 || shard.index >= shard.count) {
    throw InputError(text("there is no shard {} of {}", shard.index, shard.count));
  }
}

void to_json(Json& json, const ResultFile& file) {
  json["version"] = kResultVersion;
  json["environment"] = file.environment;
  if (!file.sweep_digest.empty()) json["sweep_digest"] = file.sweep_digest;
  if (file.effort) json["effort"] = name_of(*file.effort);
  if (file.shard) json["shard"] = *file.shard;
  if (!file.clouds.empty()) json["clouds"] = file.clouds;
  if (!file.networks.empty()) json["networks"] = file.networks;
  json["results"] = file.results;
}

void from_json(const Json& json, ResultFile& file) {
  file = ResultFile();
  read_required(json, "environment", file.environment);
  read_optional(json, "sweep_digest", file.sweep_digest);
  read_optional(json, "effort", file.effort);
  read_optional(json, "shard", file.shard);
  read_optional(json, "clouds", file.clouds);
  read_optional(json, "networks", file.networks);
  read_required(json, "results", file.results);
  std::set<std::string_view> ids;
  for (Result& result : file.results) {
    mark_if_unchecked(result);
    if (!ids.insert(result.id).second)
      throw InputError(text("results: {} appears twice", json_line(result.id)));
  }
}

std::string result_file_text(const ResultFile& file) { return json_document(file); }

void write_result_file(const std::filesystem::path& path, const ResultFile& file) {
  replace_file(path, result_file_text(file));
}

ResultFile read_result_file(const std::filesystem::path& path) {
  const Json json = read_stored_json(path, {"result file", "results", kResultVersion});
  ResultFile file;
  reading(path.string(), [&] { from_json(json, file); });
  return file;
}

}  // namespace lb
