#include <algorithm>
#include <cstdlib>
#include <latticebench/layer.hpp>

namespace latticebench {
namespace {

using std::to_string;

std::optional<std::string> invalid_window(const Window& window) {
  for (int axis = 0; axis < 3; ++axis) {
    if (std::min({window.kernel[axis], window.stride[axis], window.dilation[axis]}) < 1) {
      return "kernel, stride and dilation must be at least 1";
    }
    if (window.extent && (*window.extent)[axis] < 1) return "an extent must be at least 1";
    for (const auto& [name, step] : {std::pair<const char*, int64_t>("stride", window.stride[axis]),
                                     {"dilation", window.dilation[axis]},
                                     {"padding", window.padding[axis]}}) {
      if (std::abs(step) <= kLongestStep) continue;
      return std::string("a ") + name + " of " + to_string(step) + " is past the limit of " +
             to_string(kLongestStep);
    }
  }
  const double taps = 1.0 * window.kernel.x * window.kernel.y * window.kernel.z;
  if (taps <= kMostTaps) return std::nullopt;
  return "a kernel of " + to_string(static_cast<int64_t>(std::min(taps, 1e18))) +
         " taps is past the limit of " + to_string(kMostTaps);
}

std::optional<std::string> invalid_map(const Layer& layer) {
  if (!layer.has_kernel_map()) return std::nullopt;
  if (auto cause = invalid_window(layer.window)) return cause;
  if (layer.support == Support::submanifold && !layer.window.keeps_rows_in_place()) {
    return "support submanifold needs stride 1 and an odd kernel";
  }
  const bool op_is_transposed = Layer{.op = layer.op}.is_transposed();
  if (op_is_transposed && (layer.support == Support::cover || layer.support == Support::floor)) {
    return "support " + name_of(layer.support) + " is for forward operators, and " + name_of(layer.op) +
           " is transposed";
  }
  if (layer.op != Op::map && !op_is_transposed && layer.is_transposed()) {
    return (layer.transposed ? "`transposed`" : "support " + name_of(layer.support)) +
           " is for transposed operators, which " + name_of(layer.op) + " is not";
  }
  return std::nullopt;
}

std::optional<std::string> invalid_channels(const Layer& layer) {
  if (layer.op == Op::map) return std::nullopt;
  if (std::min({layer.channels_in, layer.channels_out, layer.groups, layer.weight_group}) < 1) {
    return "channels, groups and weight_group must be at least 1";
  }
  if (!layer.is_conv() && layer.channels_in != layer.channels_out) {
    return name_of(layer.op) + " cannot turn " + to_string(layer.channels_in) + " channels into " +
           to_string(layer.channels_out);
  }
  if (layer.channels_in % layer.groups != 0 || layer.channels_out % layer.groups != 0) {
    return to_string(layer.groups) + " groups do not divide " + to_string(layer.channels_in) + "->" +
           to_string(layer.channels_out) + " channels";
  }
  if (layer.weights != Quantisation::none && layer.groups > 1)
    return "quantised weights cannot be combined with groups";
  if (!layer.is_conv() &&
      (layer.bias || layer.relu || layer.normalized || layer.weights != Quantisation::none)) {
    return name_of(layer.op) + " has no weights, bias or activation";
  }
  if (!layer.is_conv() && (layer.scale_shift || layer.residual))
    return name_of(layer.op) + " has no scale_shift or residual";
  return std::nullopt;
}

std::optional<std::string> invalid_pass(const Layer& layer) {
  if (!layer.is_backward()) return std::nullopt;
  if (layer.op == Op::map) return "map has only the forward pass";
  if (layer.pass == Pass::wgrad && !layer.is_conv())
    return name_of(layer.op) + " has no weights, and so no wgrad";
  if (layer.dtype == Dtype::fp8) return "fp8 is forward only";
  if (layer.weights != Quantisation::none) return "quantised weights are forward only";
  if (layer.scale_shift || layer.residual) return "scale_shift and residual are forward only";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_invalid(const Layer& layer) {
  for (const auto rule : {invalid_map, invalid_channels, invalid_pass}) {
    if (auto cause = rule(layer)) return cause;
  }
  return std::nullopt;
}

}  // namespace latticebench
