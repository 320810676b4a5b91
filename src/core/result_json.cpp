#include "core/result_json.hpp"

#include "core/json/fields.hpp"

namespace lb {

static void list_fields(const Fields& fields, ErrorSummary& error) {
  const auto list = [&](const char* key, double& value) {
    fields.optional(key, value);
    // JSON has no infinity or NaN, so null stands for them.
    if (fields.reads_null(key)) value = std::numeric_limits<double>::infinity();
  };
  list("max_abs", error.max_abs);
  list("bound_ratio", error.bound_ratio);
}

static void list_fields(const Fields& fields, Activity& activity) {
  fields.required("gpu_us", activity.gpu_us);
  fields.required("wall_us", activity.wall_us);
}

void list_fields(const Fields& fields, Timing& timing) {
  fields.required("median", timing.median);
  fields.refuse_if(timing.median < 0, "the median cannot be negative");
  fields.optional("spread", timing.spread);
  fields.optional("samples", timing.samples);
  fields.unless_blank("sm_clock_mhz", timing.sm_clock_mhz);
  fields.unless_blank("throttled_samples", timing.throttled_samples);
}

void list_fields(const Fields& fields, Numerics& numerics) {
  fields.written_if(numerics.accumulator_bits != Numerics().accumulator_bits)
      .optional("accumulator_bits", numerics.accumulator_bits);
  fields.unless_blank("tap_partials", numerics.tap_partials);
  fields.unless_blank("running_total", numerics.running_total);
  fields.unless_blank("derived_operand", numerics.derived_operand);
  fields.unless_blank("weight_gradient", numerics.weight_gradient);
}

// From the stored digits, so that rewriting a file does not change it.
static void write_rates(const Fields& fields, const Result& result) {
  const double median = to_five_digits(result.time_us->median);
  double flop_per_s = std::round(result.useful_flop) / median * 1e6;
  double floor_ratio = median / to_five_digits(result.floor_us);
  fields.written_if(median > 0).optional("useful_flop_per_s", flop_per_s);
  fields.written_if(median > 0 && result.floor_us != 0).optional("floor_ratio", floor_ratio);
}

static void list_measurements(const Fields& fields, Result& result) {
  fields.unless_blank("time_us", result.time_us);
  fields.unless_blank("disturbed", result.disturbed);
  fields.unless_blank("activity", result.activity);
  fields.optional("schedule_us", result.schedule_us);
  fields.optional("pack_us", result.pack_us);
  fields.unless_blank("pack_activity_us", result.pack_activity_us);
  fields.unless_blank("schedule_parts_us", result.schedule_parts_us);
  fields.unless_blank("shared_products_us", result.shared_products_us);
  fields.unless_blank("tried_us", result.tried_us);
  fields.optional("workspace_bytes", result.workspace_bytes);
  fields.unless_blank("schedule_bytes", result.schedule_bytes);
  fields.unless_blank("schedule_scratch_bytes", result.schedule_scratch_bytes);
  fields.unless_blank("packed_bytes", result.packed_bytes);
  const Fields counts = fields.written_with(Fields::Digits::whole);
  counts.unless_blank("useful_flop", result.useful_flop);
  counts.unless_blank("executed_flop", result.executed_flop);
  counts.unless_blank("least_bytes", result.least_bytes);
  fields.unless_blank("floor_us", result.floor_us);
  if (result.time_us && !fields.is_reading()) write_rates(fields, result);
  fields.optional("deterministic", result.deterministic);
  fields.unless_blank("both_gradients", result.both_gradients);
  fields.unless_blank("synchronises", result.synchronises);
  fields.unless_blank("network_synchronises", result.network_synchronises);
  fields.unless_blank("error", result.error);
}

void list_fields(const Fields& fields, Result& result) {
  fields.required("id", result.id);
  const bool has_case = fields.optional("case", result.case_id);
  fields.optional("cloud", result.cloud);
  fields.unless_blank("network", result.network);
  fields.unless_blank("layer", result.layer_name);
  list_fields(fields, result.layer);
  fields.optional("variant", result.variant);
  fields.optional("config", result.config);
  fields.unless_blank("peer", result.peer);
  fields.required("status", result.status);
  fields.unless_blank("reason", result.reason);
  fields.optional("rows_in", result.rows_in);
  fields.optional("rows_out", result.rows_out);
  fields.optional("edges", result.edges);
  fields.unless_blank("input_digest", result.input_digest);
  fields.written_if(result.numerics != Numerics()).optional("roundings", result.numerics);
  list_measurements(fields.written_if(result.status != Status::unsupported), result);
  if (fields.is_reading() && !has_case)
    result.case_id = result.id.substr(0, result.id.rfind("/" + result.variant));
}

void list_fields(const Fields& fields, DeviceInfo& device) {
  fields.optional("kind", device.kind);
  fields.optional("name", device.name);
  fields.written_if(device.kind == DeviceKind::cuda).optional("ordinal", device.ordinal);
  fields.unless_blank("driver", device.driver);
  fields.unless_blank("compute_capability", device.compute_capability);
  fields.unless_blank("code_architecture", device.code_architecture);
  fields.unless_blank("processors", device.processors);
  fields.unless_blank("memory_bytes", device.memory_bytes);
  fields.unless_blank("cache_bytes", device.cache_bytes);
  fields.unless_blank("shared_memory_bytes", device.shared_memory_bytes);
}

void list_fields(const Fields& fields, SourceFile& file) {
  fields.required("name", file.name);
  fields.optional("digest", file.digest);
}

void list_fields(const Fields& fields, Environment& environment) {
  fields.optional("version", environment.version);
  fields.optional("commit", environment.commit);
  fields.optional("build", environment.build);
  fields.optional("toolkit", environment.toolkit);
  fields.optional("device", environment.device);
  fields.optional("date", environment.date);
  fields.optional("seed", environment.seed);
  fields.optional("timing", environment.timing);
  fields.unless_blank("copy_bytes_per_s", environment.copy_bytes_per_s);
  fields.unless_blank("matrix_flop_per_s", environment.matrix_flop_per_s);
  fields.unless_blank("timer_us", environment.timer_us);
  fields.unless_blank("labels", environment.labels);
  fields.unless_blank("plugins", environment.plugins);
  fields.unless_blank("tuning", environment.tuning);
}

}  // namespace lb
