#pragma once

#include <latticebench/layer.hpp>
#include <string>

#include "core/dtype.hpp"

// The tool's layers have every default resolved: a padding in numbers, and `op` in place of `transposed`.
namespace lb {

using latticebench::Axes;
using latticebench::Interpolation;
using latticebench::kPointWindow;
using latticebench::Layer;
using latticebench::MapLayout;
using latticebench::Op;
using latticebench::Pass;
using latticebench::Quantisation;
using latticebench::Reduce;
using latticebench::Support;
using latticebench::Window;

// Layer::relu, as sweeps and results spell it.
enum class Activation { none, relu };
LB_ENUM_NAMES(Activation, "none", "relu")

inline Activation activation_of(const Layer& layer) {
  return layer.relu ? Activation::relu : Activation::none;
}

// Fields that an operator does not use keep these values.
constexpr Layer bare_layer(Op op = Op::conv, Pass pass = Pass::forward, int channels = 1) {
  return {channels, channels, Dtype::fp32, kPointWindow, pass, false, 1, false, op};
}

// "3" if all axes agree, else "3x3x1".
std::string axes_text(const Axes& axes);

}  // namespace lb
