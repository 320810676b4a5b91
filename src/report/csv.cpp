#include <utility>

#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/formats.hpp"
#include "report/provenance.hpp"

namespace lb::report {
namespace {

using NamedFields = std::vector<std::pair<const char*, std::string>>;

template <class Number>
std::string number_if(bool known, Number value) {
  return known ? text("{}", value) : "";
}

NamedFields layer_fields(const Layer& layer) {
  const auto window = [&](const std::string& value) { return layer.has_kernel_map() ? value : ""; };
  return {{"op", name_of(layer.op)},
          {"pass", name_of(layer.pass)},
          {"dtype", name_of(layer.dtype)},
          {"channels_in", std::to_string(layer.channels_in)},
          {"channels_out", std::to_string(layer.channels_out)},
          {"groups", std::to_string(layer.groups)},
          {"kernel", window(axes_text(layer.window.kernel))},
          {"stride", window(axes_text(layer.window.stride))},
          {"padding", window(axes_text(layer.window.padding))},
          {"dilation", window(axes_text(layer.window.dilation))},
          {"support", window(name_of(layer.support))}};
}

NamedFields measure_fields(const Result& result) {
  const double time = shown_us(result);
  const bool timed = time > 0, checked = result.error.has_value();
  const ErrorSummary error = result.error.value_or(ErrorSummary());
  return {{"rows_in", std::to_string(result.rows_in)},
          {"rows_out", std::to_string(result.rows_out)},
          {"edges", std::to_string(result.edges)},
          {"median_us", number_if(timed, time)},
          {"spread_us", number_if(timed, timed ? result.time_us->spread : 0)},
          {"schedule_us", number_if(timed, result.schedule_us)},
          {"pack_us", number_if(timed, result.pack_us)},
          {"floor_us", number_if(result.floor_us > 0, result.floor_us)},
          {"useful_flop_per_s", timed ? text("{:.5g}", result.useful_flop / time * 1e6) : ""},
          {"workspace_bytes", number_if(timed, result.workspace_bytes)},
          {"max_abs", number_if(checked, error.max_abs)},
          {"bound_ratio", number_if(checked, error.bound_ratio)}};
}

NamedFields csv_fields(const Run& run, const Contest& contest, const Result& result) {
  const bool won = &result == contest.winner, failed = is_fault(result.status) || contest.is_uncovered();
  NamedFields fields{
      {"id", result.id},           {"case", result.case_id},           {"cloud", result.cloud},
      {"network", result.network}, {"layer", result.layer_name},       {"variant", result.variant},
      {"config", result.config},   {"status", name_of(result.status)}, {"winner", won ? "1" : "0"}};
  const Environment& environment = run.file.environment;
  const NamedFields origin{{"reason", result.reason},
                           {"file", run.name},
                           {"device", environment.device.name},
                           {"timing", name_of(environment.timing)},
                           {"commit", environment.commit}};
  const NamedFields remarks{{"roundings", roundings_text(result.numerics)}, {"failed", failed ? "1" : "0"}};
  const Activity activity = result.activity.value_or(Activity());
  const NamedFields against{{"peer", result.peer},
                            {"gpu_activity_us", number_if(result.activity.has_value(), activity.gpu_us)},
                            {"wall_us", number_if(result.activity.has_value(), activity.wall_us)}};
  const NamedFields provenance{{"disturbed", result.disturbed ? "1" : "0"},
                               {"labels", labels_text(environment)},
                               {"plugins", files_text(environment.plugins)},
                               {"tuning", tuning_text(environment)},
                               {"cloud_files", files_text(files_of_cloud(run.file, result.cloud))}};
  for (const NamedFields& more :
       {layer_fields(result.layer), measure_fields(result), origin, remarks, against, provenance}) {
    fields.insert(fields.end(), more.begin(), more.end());
  }
  return fields;
}

}  // namespace

std::string csv_report(const Runs& runs) {
  std::string table;
  for (const auto& field : csv_fields({}, {}, {})) table += text("{},", field.first);
  table.back() = '\n';
  for (const Run& run : runs) {
    for (const Contest& contest : contests_of(run.file)) {
      for (const Result* result : contest.entrants) {
        for (const auto& field : csv_fields(run, contest, *result)) {
          table += csv_text(field.second) + ',';
        }
        table.back() = '\n';
      }
    }
  }
  return table;
}

}  // namespace lb::report
