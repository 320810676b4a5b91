#include "core/result_json.hpp"

#include <cmath>
#include <limits>

#include "core/fields_json.hpp"
#include "core/layer_json.hpp"

namespace lb {
namespace {

// These leave the key out where the value is empty or zero.
void put_text(Json& json, const char* key, const std::string& value) {
  if (!value.empty()) json[key] = value;
}

void put_count(Json& json, const char* key, int64_t value) {
  if (value != 0) json[key] = value;
}

void put_measure(Json& json, const char* key, double value) {
  if (value != 0) json[key] = rounded_json(value);
}

void put_measures(Json& json, const char* key, const std::map<std::string, double>& values) {
  for (const auto& [name, value] : values) {
    if (std::isfinite(value)) json[key][name] = rounded_json(value);
  }
}

void put_costs(Json& json, const Result& result) {
  json["schedule_us"] = rounded_json(result.schedule_us);
  json["pack_us"] = rounded_json(result.pack_us);
  put_measures(json, "schedule_parts_us", result.schedule_parts_us);
  put_measures(json, "shared_products_us", result.shared_products_us);
  put_measures(json, "tried_us", result.tried_us);
  json["workspace_bytes"] = result.workspace_bytes;
  put_count(json, "schedule_bytes", result.schedule_bytes);
  put_count(json, "packed_bytes", result.packed_bytes);
  put_count(json, "useful_flop", std::llround(result.useful_flop));
  put_count(json, "executed_flop", std::llround(result.executed_flop));
  put_count(json, "least_bytes", std::llround(result.least_bytes));
  put_measure(json, "floor_us", result.floor_us);
}

// From the stored digits, so that rewriting a file does not change it.
void put_rates(Json& json) {
  const double median = json["time_us"]["median"].get<double>();
  if (median <= 0) return;
  json["useful_flop_per_s"] = rounded_json(json.value("useful_flop", 0.0) / median * 1e6);
  if (json.contains("floor_us")) json["floor_ratio"] = rounded_json(median / json["floor_us"].get<double>());
}

}  // namespace

void to_json(Json& json, const Timing& timing) {
  json["median"] = rounded_json(timing.median);
  json["spread"] = rounded_json(timing.spread);
  Json& samples = json["samples"] = Json::array();
  for (const double sample : timing.samples) samples.push_back(rounded_json(sample));
  put_count(json, "sm_clock_mhz", timing.sm_clock_mhz);
  put_count(json, "throttled_samples", timing.throttled_samples);
}

void from_json(const Json& json, Timing& timing) {
  timing = Timing();
  read_required(json, "median", timing.median);
  if (timing.median < 0) throw InputError("median: a time cannot be negative");
  read_optional(json, "spread", timing.spread);
  read_optional(json, "samples", timing.samples);
  read_optional(json, "sm_clock_mhz", timing.sm_clock_mhz);
  read_optional(json, "throttled_samples", timing.throttled_samples);
}

void to_json(Json& json, const ErrorSummary& error) {
  json["max_abs"] = rounded_json(error.max_abs);
  json["bound_ratio"] = rounded_json(error.bound_ratio);
}

void from_json(const Json& json, ErrorSummary& error) {
  error = ErrorSummary();
  const auto read = [&](const char* key, double& value) {
    // JSON has no infinity or NaN, so null stands for them.
    if (!read_optional(json, key, value) && json.contains(key))
      value = std::numeric_limits<double>::infinity();
  };
  read("max_abs", error.max_abs);
  read("bound_ratio", error.bound_ratio);
}

void to_json(Json& json, const Numerics& numerics) {
  json = Json::object();
  if (numerics.accumulator_bits != Numerics().accumulator_bits)
    json["accumulator_bits"] = numerics.accumulator_bits;
  if (numerics.tap_partials) json["tap_partials"] = name_of(*numerics.tap_partials);
  if (numerics.running_total) json["running_total"] = name_of(*numerics.running_total);
  if (numerics.derived_operand) json["derived_operand"] = name_of(*numerics.derived_operand);
}

void from_json(const Json& json, Numerics& numerics) {
  numerics = Numerics();
  read_optional(json, "accumulator_bits", numerics.accumulator_bits);
  read_optional(json, "tap_partials", numerics.tap_partials);
  read_optional(json, "running_total", numerics.running_total);
  read_optional(json, "derived_operand", numerics.derived_operand);
}

void to_json(Json& json, const Result& result) {
  json["id"] = result.id;
  json["case"] = result.case_id;
  json["cloud"] = result.cloud;
  put_text(json, "network", result.network);
  put_text(json, "layer", result.layer_name);
  to_json(json, result.layer);
  json["variant"] = result.variant;
  json["config"] = result.config;
  json["status"] = name_of(result.status);
  put_text(json, "reason", result.reason);
  json["rows_in"] = result.rows_in;
  json["rows_out"] = result.rows_out;
  json["edges"] = result.edges;
  put_text(json, "input_digest", result.input_digest);
  if (result.numerics != Numerics()) json["roundings"] = result.numerics;
  if (result.status == Status::unsupported) return;
  if (result.time_us) json["time_us"] = *result.time_us;
  put_costs(json, result);
  if (result.time_us) put_rates(json);
  json["deterministic"] = result.deterministic;
  if (result.synchronises) json["synchronises"] = true;
  if (result.network_synchronises) json["network_synchronises"] = true;
  if (result.error) json["error"] = *result.error;
}

void from_json(const Json& json, Result& result) {
  result = Result();
  read_required(json, "id", result.id);
  read_required(json, "status", result.status);
  read_optional(json, "variant", result.variant);
  if (!read_optional(json, "case", result.case_id)) {
    result.case_id = result.id.substr(0, result.id.rfind("/" + result.variant));
  }
  read_optional(json, "cloud", result.cloud);
  read_optional(json, "network", result.network);
  read_optional(json, "layer", result.layer_name);
  from_json(json, result.layer);
  read_optional(json, "config", result.config);
  read_optional(json, "reason", result.reason);
  read_optional(json, "rows_in", result.rows_in);
  read_optional(json, "rows_out", result.rows_out);
  read_optional(json, "edges", result.edges);
  read_optional(json, "input_digest", result.input_digest);
  read_optional(json, "roundings", result.numerics);
  read_optional(json, "time_us", result.time_us);
  read_optional(json, "schedule_us", result.schedule_us);
  read_optional(json, "pack_us", result.pack_us);
  read_optional(json, "schedule_parts_us", result.schedule_parts_us);
  read_optional(json, "shared_products_us", result.shared_products_us);
  read_optional(json, "tried_us", result.tried_us);
  read_optional(json, "workspace_bytes", result.workspace_bytes);
  read_optional(json, "schedule_bytes", result.schedule_bytes);
  read_optional(json, "packed_bytes", result.packed_bytes);
  read_optional(json, "useful_flop", result.useful_flop);
  read_optional(json, "executed_flop", result.executed_flop);
  read_optional(json, "least_bytes", result.least_bytes);
  read_optional(json, "floor_us", result.floor_us);
  read_optional(json, "deterministic", result.deterministic);
  read_optional(json, "synchronises", result.synchronises);
  read_optional(json, "network_synchronises", result.network_synchronises);
  read_optional(json, "error", result.error);
}

void to_json(Json& json, const DeviceInfo& device) {
  json["kind"] = name_of(device.kind);
  json["name"] = device.name;
  if (device.kind == DeviceKind::cuda) json["ordinal"] = device.ordinal;
  put_text(json, "driver", device.driver);
  put_count(json, "compute_capability", device.compute_capability);
  put_count(json, "code_architecture", device.code_architecture);
  put_count(json, "processors", device.processors);
  put_count(json, "memory_bytes", device.memory_bytes);
  put_count(json, "cache_bytes", device.cache_bytes);
  put_count(json, "shared_memory_bytes", device.shared_memory_bytes);
}

void from_json(const Json& json, DeviceInfo& device) {
  device = DeviceInfo();
  read_optional(json, "kind", device.kind);
  read_optional(json, "name", device.name);
  read_optional(json, "ordinal", device.ordinal);
  read_optional(json, "driver", device.driver);
  read_optional(json, "compute_capability", device.compute_capability);
  read_optional(json, "code_architecture", device.code_architecture);
  read_optional(json, "processors", device.processors);
  read_optional(json, "memory_bytes", device.memory_bytes);
  read_optional(json, "cache_bytes", device.cache_bytes);
  read_optional(json, "shared_memory_bytes", device.shared_memory_bytes);
}

void to_json(Json& json, const Environment& environment) {
  json["version"] = environment.version;
  json["commit"] = environment.commit;
  json["build"] = environment.build;
  json["toolkit"] = environment.toolkit;
  json["device"] = environment.device;
  json["date"] = environment.date;
  json["seed"] = environment.seed;
  json["timing"] = name_of(environment.timing);
  put_measure(json, "copy_bytes_per_s", environment.copy_bytes_per_s);
  put_measures(json, "matrix_flop_per_s", environment.matrix_flop_per_s);
}

void from_json(const Json& json, Environment& environment) {
  environment = Environment();
  read_optional(json, "version", environment.version);
  read_optional(json, "commit", environment.commit);
  read_optional(json, "build", environment.build);
  read_optional(json, "toolkit", environment.toolkit);
  read_optional(json, "device", environment.device);
  read_optional(json, "date", environment.date);
  read_optional(json, "seed", environment.seed);
  read_optional(json, "timing", environment.timing);
  read_optional(json, "copy_bytes_per_s", environment.copy_bytes_per_s);
  read_optional(json, "matrix_flop_per_s", environment.matrix_flop_per_s);
}

void to_json(Json& json, const CloudSummary& cloud) {
  json["rows"] = cloud.rows;
  json["batches"] = cloud.batches;
  json["neighbour_histogram"] = cloud.neighbour_histogram;
  json["top_view"] = cloud.top_view;
}

void from_json(const Json& json, CloudSummary& cloud) {
  cloud = CloudSummary();
  read_optional(json, "rows", cloud.rows);
  read_optional(json, "batches", cloud.batches);
  read_optional(json, "neighbour_histogram", cloud.neighbour_histogram);
  read_optional(json, "top_view", cloud.top_view);
}

void to_json(Json& json, const NetworkTotal& network) {
  json["network"] = network.network;
  json["cloud"] = network.cloud;
  json["step"] = network.step;
  json["dtype"] = name_of(network.dtype);
  json["layers_us"] = rounded_json(network.layers_us);
  json["maps_us"] = rounded_json(network.maps_us);
  put_measure(json, "replayed_us", network.replayed_us);
  put_measures(json, "map_us", network.map_us);
  json["chosen"] = network.chosen;
}

void from_json(const Json& json, NetworkTotal& network) {
  network = NetworkTotal();
  read_required(json, "network", network.network);
  read_optional(json, "cloud", network.cloud);
  read_optional(json, "step", network.step);
  read_optional(json, "dtype", network.dtype);
  read_optional(json, "layers_us", network.layers_us);
  read_optional(json, "maps_us", network.maps_us);
  read_optional(json, "replayed_us", network.replayed_us);
  read_optional(json, "map_us", network.map_us);
  read_optional(json, "chosen", network.chosen);
}

}  // namespace lb
