#include <algorithm>
#include <cmath>
#include <latticebench/tuning.hpp>

#include "kernels/choice/rule.hpp"

namespace latticebench {
namespace {

TuningKey tuning_key(const kernels::Task& task) {
  const double density = task.rows_out == 0 ? 0 : static_cast<double>(task.edges) / task.rows_out;
  return {task.layer, task.rows_out, density};
}

// The entry's layer, with the wanted one's values where they seldom change the winner.
Layer taken_for(Layer tuned, const Layer& wanted) {
  tuned.bias = wanted.bias;
  tuned.relu = wanted.relu;
  tuned.scale_shift = wanted.scale_shift;
  tuned.residual = wanted.residual;
  tuned.window.extent = wanted.window.extent;
  // Rows that the caller gives may have been made by any rule.
  if (wanted.support == Support::target && tuned.is_transposed() == wanted.is_transposed())
    tuned.support = wanted.support;
  return tuned;
}

}  // namespace

TuningKey TuningKey::of(const Layer& layer, const Sites& sites) {
  return tuning_key(kernels::Task(layer, sites, {}));
}

std::optional<double> distance(const TuningKey& entry, const TuningKey& wanted) {
  constexpr double kLeastDensity = 0.01;
  constexpr double kInexactLayer = 0.05;
  const Layer& layer = wanted.layer;
  if (entry.layer.channels_in != layer.channels_in || entry.layer.pass != layer.pass ||
      taken_for(entry.layer, layer) != layer) {
    return std::nullopt;
  }
  const auto apart = [](double a, double b, double least) {
    return std::abs(std::log(std::max(a, least) / std::max(b, least)));
  };
  const double total = apart(static_cast<double>(entry.rows), static_cast<double>(wanted.rows), 1) +
                       (wanted.density < 0 ? 0 : apart(entry.density, wanted.density, kLeastDensity)) +
                       (entry.layer == layer ? 0 : kInexactLayer);
  return total <= std::log(detail::kFarthestRatio) ? std::optional(total) : std::nullopt;
}

Choice choose(const std::vector<TuningEntry>& entries, const Layer& layer, const Sites& sites) {
  const kernels::Task task(layer, sites, current_hardware(kernels::device_of(layer, sites)));
  TuningKey wanted = tuning_key(task);
  // A guess would favour the entry of another level of the network, whose density it happens to be near.
  if (sites.density < 0) wanted.density = kUnknown;
  const TuningEntry* nearest = nearest_entry(
      entries, wanted, [&](const TuningEntry& entry) { return pick_named(task, entry.choice).has_value(); });
  return nearest != nullptr ? nearest->choice : Choice{};
}

}  // namespace latticebench
