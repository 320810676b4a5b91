#pragma once

#include <cmath>
#include <latticebench/conv.hpp>
#include <string_view>

namespace latticebench {

// The winner of the same layer at the nearest size and density, from the kEntries of a header that
// `latticebench export` wrote. Empty if no entry is within a factor of 8.
template <class Entry, size_t kCount>
Choice choose(const Entry (&entries)[kCount], const Layer& layer, const Sites& sites) {
  constexpr std::string_view kDtypes[] = {"tf32", "fp16", "bf16", "fp8"};
  const auto same = [](const int(&axes)[3], int3 other) {
    return axes[0] == other.x && axes[1] == other.y && axes[2] == other.z;
  };
  const auto is_layer = [&](const Entry& entry) {
    return entry.op == std::string_view(layer.transposed ? "conv_transposed" : "conv") &&
           entry.pass == std::string_view(layer.pass == Pass::dgrad ? "dgrad" : "forward") &&
           entry.dtype == kDtypes[static_cast<int>(layer.dtype)] && same(entry.kernel, layer.window.kernel) &&
           same(entry.stride, layer.window.stride) && same(entry.dilation, layer.window.dilation) &&
           entry.channels_in == layer.channels_in && entry.channels_out == layer.channels_out &&
           entry.groups == layer.groups && !entry.normalized;
  };
  Choice choice;
  double nearest = std::log(8.0);
  for (const Entry& entry : entries) {
    const double distance = std::abs(std::log(static_cast<double>(entry.rows) / sites.output.count)) +
                            std::abs(std::log(entry.density / sites.density));
    if (!is_layer(entry) || !(distance < nearest)) continue;
    nearest = distance;
    choice = {entry.variant, entry.config};
  }
  return choice;
}

}  // namespace latticebench
