#include <set>

#include "core/files.hpp"
#include "core/json/fields.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"

namespace lb {

static void list_fields(const Fields& fields, Shard& shard) {
  fields.required("index", shard.index);
  fields.required("count", shard.count);
  fields.refuse_if(shard.index < 0 || shard.index >= shard.count,
                   text("there is no shard {} of {}", shard.index, shard.count));
}

static void list_fields(const Fields& fields, CloudSummary& cloud) {
  fields.optional("rows", cloud.rows);
  fields.optional("batches", cloud.batches);
  fields.optional("neighbour_histogram", cloud.neighbour_histogram);
  fields.optional("top_view", cloud.top_view);
  fields.unless_blank("files", cloud.files);
}

void list_network_times(const Fields& fields, NetworkTotal& network) {
  fields.required("network", network.network);
  fields.optional("cloud", network.cloud);
  fields.optional("step", network.step);
  fields.optional("dtype", network.dtype);
  fields.optional("layers_us", network.layers_us);
  fields.optional("maps_us", network.maps_us);
  fields.unless_blank("replayed_us", network.replayed_us);
  fields.unless_blank("disturbed", network.disturbed);
  fields.unless_blank("map_us", network.map_us);
}

static void list_fields(const Fields& fields, NetworkTotal& network) {
  list_network_times(fields, network);
  fields.optional("chosen", network.chosen);
}

static void list_fields(const Fields& fields, ResultFile& file) {
  int version = kResultVersion;
  fields.required("version", version);
  fields.required("environment", file.environment);
  fields.unless_blank("sweep_digest", file.sweep_digest);
  fields.unless_blank("effort", file.effort);
  fields.unless_blank("shard", file.shard);
  fields.unless_blank("clouds", file.clouds);
  fields.unless_blank("networks", file.networks);
  fields.required("results", file.results);
}

std::string result_file_text(const ResultFile& file) { return json_document(file); }

void write_result_file(const std::filesystem::path& path, const ResultFile& file) {
  replace_file(path, result_file_text(file));
}

ResultFile read_result_file(const std::filesystem::path& path) {
  const JsonNode root = read_stored_json(path, {"result file", "results", kResultVersion});
  auto file = read_as<ResultFile>(root);
  std::set<std::string_view> ids;
  for (Result& result : file.results) {
    mark_if_unchecked(result);
    if (!ids.insert(result.id).second) root.at("results").fail(json_line(result.id) + " appears twice");
  }
  return file;
}

}  // namespace lb
