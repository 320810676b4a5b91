#pragma once

#include <latticebench/layer.hpp>

#include "kernels/cpu/panels.hpp"

namespace latticebench::kernels::cpu {

// One tap's weights, as `groups` matrices of [depth, columns]. A depthwise layer is instead one row as
// wide as the layer, which multiplies element by element.
struct TapShape {
  TapShape(const Layer& layer, bool transposed)
      : elementwise(layer.is_depthwise()),
        groups(elementwise ? 1 : layer.groups),
        depth((transposed ? layer.channels_out : layer.channels_in) / layer.groups),
        columns(static_cast<int>((transposed ? layer.channels_in : layer.channels_out) / groups)),
        source_channels(transposed ? layer.channels_out : layer.channels_in),
        panels(columns) {}

  // A matrix of one row is stored the same way with or without panels.
  int64_t matrix_size() const { return depth * panels.padded_columns(); }
  int64_t tap_size() const { return groups * matrix_size(); }

  bool elementwise;
  int64_t groups;
  int64_t depth;
  int columns;
  int64_t source_channels;
  Panels panels;
};

}  // namespace latticebench::kernels::cpu
