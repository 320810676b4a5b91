#pragma once

#include <array>
#include <cstdint>
#include <latticebench/layer.hpp>
#include <optional>

namespace latticebench {

// The caller's memory on the layer's device. Where its size is given, a short one is refused.
struct Array {
  Array(const void* start = nullptr, size_t size = SIZE_MAX) : data(const_cast<void*>(start)), bytes(size) {}

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }

  void* data;
  size_t bytes;
};

// With N input rows, M output rows, and `in` and `out` channels:
enum class Role {
  features,       // [N, in]
  weights,        // [taps, in, out], or [taps, groups, in/groups, out/groups]; int8 and int4 take a byte each
  bias,           // [out], stored like the output
  scales,         // f32 [taps, ceil(in / weight_group), out]
  offsets,        // as scales
  grad_output,    // [M, out]
  saved_output,   // [M, out]: the forward result, where backward needs it (ReLU's mask, a pool's maxima)
  channel_scale,  // f32 [out]
  channel_shift,  // f32 [out]
  residual,       // [M, out], stored like the output, and not overlapping it
  output,         // [M, out]
  grad_features,  // [N, in]
  grad_weights,   // f32, shaped like the weights
  grad_bias,      // f32 [out]
  output_coords,  // i32 [M, 4]
  table,          // i32 [taps, M] of input rows or, reversed, [taps, N] of output rows; -1 for no edge
  pair_starts,    // i32 [taps + 1]: where each tap's pairs begin
  pairs,          // i32 [edges, 2]: (input row, output row), in any order within a tap
};
LB_ENUM_NAMES(Role, "features", "weights", "bias", "scales", "offsets", "grad_output", "saved_output",
              "channel_scale", "channel_shift", "residual", "output", "grad_features", "grad_weights",
              "grad_bias", "output_coords", "table", "pair_starts", "pairs")
constexpr int kRoleCount = static_cast<int>(Role::pairs) + 1;

constexpr bool is_output(Role role) { return role >= Role::output; }

// What one call reads and writes, row-major. Those that its pass does not use are ignored.
struct Arrays {
  Array features, weights, bias, scales, offsets, grad_output, saved_output, channel_scale, channel_shift,
      residual;
  Array output, grad_features, grad_weights, grad_bias, output_coords, table, pair_starts, pairs;
  Array packed;     // what Conv::pack writes
  Array workspace;  // holds nothing between runs, and serves one run at a time

  Array& operator[](Role role);
  const Array& operator[](Role role) const;
};

struct ArrayShape {
  Element element = Element::f32;
  int rank = 0;
  std::array<int64_t, 4> sizes{1, 1, 1, 1};

  size_t count() const { return static_cast<size_t>(sizes[0] * sizes[1] * sizes[2] * sizes[3]); }
  size_t bytes() const { return count() * size_of(element); }
};

// None if the layer's pass has no such array. `edges` is the room in `pairs`.
std::optional<ArrayShape> shape_of(Role role, const Layer& layer, int64_t rows_in, int64_t rows_out,
                                   int64_t edges);

// Rounds to the nearest, ties to even, as a tf32 layer does to its inputs. For callers' own kernels.
void round_to_tf32(DeviceKind device, const float* values, size_t count, float* rounded, Stream stream);

}  // namespace latticebench
