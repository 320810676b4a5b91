#pragma once

#include <climits>
#include <latticebench/device.hpp>
#include <latticebench/dtype.hpp>
#include <optional>
#include <string>
#include <tuple>

// The description of a layer, which the kernels, the reference and the tool share. docs/operators.md defines
// what each field means.
namespace latticebench {

struct Axes : int3 {
  constexpr Axes(int along_x, int along_y, int along_z) : int3{along_x, along_y, along_z} {}
  constexpr Axes(int3 values = {}) : int3(values) {}

  constexpr int& operator[](size_t axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr int operator[](size_t axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr bool operator==(const Axes& other) const { return x == other.x && y == other.y && z == other.z; }
  constexpr bool operator!=(const Axes& other) const { return !(*this == other); }
};

constexpr int kMostRows = 250'000'000;  // or points, of one cloud
constexpr int kMostTaps = 32'768;
constexpr int kLongestStep = 1024;  // of a stride, dilation or padding, per axis

// Stands for default_padding().
constexpr int kDefaultPadding = INT_MIN;

// Centres an odd kernel and leaves an even one unpadded.
constexpr Axes default_padding(const Axes& kernel, const Axes& dilation) {
  const auto on = [&](int axis) { return kernel[axis] % 2 == 1 ? dilation[axis] * (kernel[axis] / 2) : 0; };
  return {on(0), on(1), on(2)};
}

// Every edge obeys fine = stride * coarse + dilation * tap - padding, per axis.
struct Window {
  Axes kernel{3, 3, 3};
  Axes stride{1, 1, 1};
  Axes padding{kDefaultPadding, kDefaultPadding, kDefaultPadding};
  Axes dilation{1, 1, 1};
  std::optional<Axes> extent = std::nullopt;  // of the level that the operator reads

  constexpr int taps() const { return kernel.x * kernel.y * kernel.z; }
  constexpr Axes tap_position(int tap) const {
    return {tap / (kernel.y * kernel.z), tap / kernel.z % kernel.y, tap % kernel.z};
  }
  constexpr bool keeps_rows_in_place() const {
    return stride == Axes{1, 1, 1} && kernel.x % 2 == 1 && kernel.y % 2 == 1 && kernel.z % 2 == 1;
  }
  bool operator==(const Window& other) const {
    return kernel == other.kernel && stride == other.stride && padding == other.padding &&
           dilation == other.dilation && extent == other.extent;
  }
};

// Joins each cell to itself. It is the window of the operators that have none.
constexpr Window kPointWindow{{1, 1, 1}, {1, 1, 1}, {0, 0, 0}};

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

// one_shot is a forward pass whose map serves it alone, so that the cost of building it counts in full.
enum class Pass { forward, dgrad, wgrad, one_shot };
LB_ENUM_NAMES(Pass, "forward", "dgrad", "wgrad", "one_shot")

// Which rows are output.
enum class Support { submanifold, cover, floor, target, inverse, generate };
LB_ENUM_NAMES(Support, "submanifold", "cover", "floor", "target", "inverse", "generate")

enum class Quantisation { none, i8, i4 };
LB_ENUM_NAMES(Quantisation, "none", "int8", "int4")

enum class Reduce { mean, sum };
LB_ENUM_NAMES(Reduce, "mean", "sum")

enum class Interpolation { trilinear, nearest };
LB_ENUM_NAMES(Interpolation, "trilinear", "nearest")

// The form in which the `map` operator delivers its edges.
enum class MapLayout { table, reversed, pairs };
LB_ENUM_NAMES(MapLayout, "table", "reversed", "pairs")

// Channels are those of the forward pass, in every pass.
struct Layer {
  int channels_in = 0;
  int channels_out = 0;
  Dtype dtype = Dtype::fp16;
  Window window{};
  Pass pass = Pass::forward;
  bool transposed = false;  // short for the transposed form of conv or avg_pool
  int groups = 1;
  bool relu = false;  // the last step
  Op op = Op::conv;
  Support support = Support::submanifold;
  bool bias = false;
  bool normalized = false;
  Quantisation weights = Quantisation::none;
  int weight_group = 32;  // input channels that share a scale and an offset
  Reduce reduce = Reduce::mean;
  Interpolation interpolation = Interpolation::trilinear;
  MapLayout layout = MapLayout::table;
  bool scale_shift = false;  // for each output channel, after the bias: a batch norm in inference
  bool residual = false;     // added after that

  bool is_conv() const { return op == Op::conv || op == Op::conv_transposed; }
  bool is_local_pool() const { return op >= Op::sum_pool && op <= Op::trilinear_upsample; }
  bool is_global_pool() const { return op >= Op::global_sum_pool && op <= Op::global_max_pool; }
  bool takes_maxima() const { return op == Op::max_pool || op == Op::global_max_pool; }
  bool has_kernel_map() const { return is_conv() || is_local_pool() || op == Op::map; }
  bool is_backward() const { return pass == Pass::dgrad || pass == Pass::wgrad; }
  bool is_depthwise() const { return groups == channels_in && groups == channels_out; }
  // Whether the input is the coarse level and the output the fine one.
  bool is_transposed() const {
    return transposed || op == Op::conv_transposed || op == Op::pool_transposed ||
           op == Op::trilinear_upsample || support == Support::inverse || support == Support::generate;
  }
  // Whether the output rows follow from the input's, and then come in ascending order.
  bool generates_rows() const {
    return has_kernel_map() &&
           (support == Support::cover || support == Support::floor || support == Support::generate);
  }
  // 1x1x1 layers are never normalised.
  bool normalises() const { return normalized && window.taps() > 1; }

  bool operator==(const Layer& other) const {
    const auto fields = [](const Layer& l) {
      return std::tie(l.channels_in, l.channels_out, l.dtype, l.pass, l.op, l.window, l.transposed, l.groups,
                      l.relu, l.support, l.bias, l.normalized, l.weights, l.weight_group, l.reduce,
                      l.interpolation, l.layout, l.scale_shift, l.residual);
    };
    return fields(*this) == fields(other);
  }
};

// What is wrong with a layer whose padding is in numbers; none if it can be run.
std::optional<std::string> why_invalid(const Layer& layer);

}  // namespace latticebench
