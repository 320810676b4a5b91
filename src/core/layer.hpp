#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/dtype.hpp"
#include "core/names.hpp"

namespace lb {

using Axes = std::array<int, 3>;

// "3" if all axes agree, else "3x3x1".
std::string axes_text(const Axes& axes);

// Every edge obeys fine = stride * coarse + dilation * tap - padding, per axis.
struct Geometry {
  Axes kernel{1, 1, 1};
  Axes stride{1, 1, 1};
  Axes padding{0, 0, 0};
  Axes dilation{1, 1, 1};
  std::optional<Axes> extent;  // of the level that the operator reads

  int taps() const { return kernel[0] * kernel[1] * kernel[2]; }
  Axes tap_position(int tap) const {
    return {tap / (kernel[1] * kernel[2]), tap / kernel[2] % kernel[1], tap % kernel[2]};
  }
  bool operator==(const Geometry&) const = default;
};

// Centres an odd kernel and leaves an even one unpadded.
Axes default_padding(const Axes& kernel, const Axes& dilation);

enum class Op {
  conv,
  conv_transposed,
  sum_pool,
  max_pool,
  avg_pool,
  pool_transposed,
  trilinear_upsample,
  global_sum_pool,
  global_avg_pool,
  global_max_pool,
  voxelize,
  devoxelize,
  map
};
LB_ENUM_NAMES(Op, "conv", "conv_transposed", "sum_pool", "max_pool", "avg_pool", "pool_transposed",
              "trilinear_upsample", "global_sum_pool", "global_avg_pool", "global_max_pool", "voxelize",
              "devoxelize", "map")

enum class Pass { forward, dgrad, wgrad, one_shot };
LB_ENUM_NAMES(Pass, "forward", "dgrad", "wgrad", "one_shot")

// Which rows are output.
enum class Support { submanifold, cover, floor, target, inverse, generate };
LB_ENUM_NAMES(Support, "submanifold", "cover", "floor", "target", "inverse", "generate")

enum class Activation { none, relu };
LB_ENUM_NAMES(Activation, "none", "relu")

enum class Quantisation { none, int8, int4 };
LB_ENUM_NAMES(Quantisation, "none", "int8", "int4")

enum class Reduce { mean, sum };
LB_ENUM_NAMES(Reduce, "mean", "sum")

enum class Interpolation { trilinear, nearest };
LB_ENUM_NAMES(Interpolation, "trilinear", "nearest")

// The form in which a `map` case delivers its edges.
enum class MapLayout { table, reversed, pairs };
LB_ENUM_NAMES(MapLayout, "table", "reversed", "pairs")

// One operator with every default resolved. Fields that the operator does not use keep the values below.
struct Layer {
  Op op = Op::conv;
  Pass pass = Pass::forward;
  Dtype dtype = Dtype::fp32;
  Geometry geometry;
  Support support = Support::submanifold;
  int channels_in = 1;
  int channels_out = 1;
  int groups = 1;
  bool bias = false;
  bool normalized = false;
  Activation activation = Activation::none;
  Quantisation weights = Quantisation::none;
  int weight_group = 32;  // input channels that share a scale and an offset
  Reduce reduce = Reduce::mean;
  Interpolation interpolation = Interpolation::trilinear;
  MapLayout layout = MapLayout::table;

  bool is_conv() const { return op == Op::conv || op == Op::conv_transposed; }
  bool is_local_pool() const { return op >= Op::sum_pool && op <= Op::trilinear_upsample; }
  bool is_global_pool() const { return op >= Op::global_sum_pool && op <= Op::global_max_pool; }
  bool takes_maxima() const { return op == Op::max_pool || op == Op::global_max_pool; }
  bool has_kernel_map() const { return is_conv() || is_local_pool() || op == Op::map; }
  bool is_backward() const { return pass == Pass::dgrad || pass == Pass::wgrad; }
  bool is_depthwise() const { return groups == channels_in && groups == channels_out; }
  // Whether the input is the coarse level and the output the fine one.
  bool is_transposed() const {
    return op == Op::conv_transposed || op == Op::pool_transposed || op == Op::trilinear_upsample ||
           support == Support::inverse || support == Support::generate;
  }
  // Whether the operator must find its output rows, which then come in ascending order.
  bool generates_rows() const {
    return has_kernel_map() &&
           (support == Support::cover || support == Support::floor || support == Support::generate);
  }
  // 1x1x1 layers are never normalised.
  bool normalises() const { return normalized && geometry.taps() > 1; }

  bool operator==(const Layer&) const = default;
};

}  // namespace lb
