#include <numeric>

#include "kernels/choice/families.hpp"
#include "kernels/pool/operands.hpp"
#include "kernels/pool/tile_part.hpp"

namespace latticebench::kernels {
namespace {

// Null for every other operator.
const float* trilinear_weights(Call& call) {
  if (call.layer.op != Op::trilinear_upsample) return nullptr;
  const Window& window = call.layer.window;
  return call.parts.find("trilinear weights", PartKey().with(window.stride), [&] {
    auto* weights = call.parts.keep<float>(window.taps());
    call.parts.built_by([=](Stream stream) { trilinear_tap_weights(window, weights, stream); });
    return weights;
  });
}

// What a mean divides each output row by.
const float* row_totals(Call& call) {
  return call.parts.find("row totals", lookup_key(call.task, Direction::gather).with(call.layer.op), [&] {
    const Table gather = neighbour_table(call, Direction::gather);
    const float* tap_weights = trilinear_weights(call);
    auto* totals = call.parts.keep<float>(gather.rows);
    call.parts.built_by([=](Stream stream) { total_weights(gather, tap_weights, totals, stream); });
    return totals;
  });
}

// Without tables or totals: each family adds those that it reads.
LocalPool local_pool_of(Call& call) {
  return {pool_of(call.layer),
          {.rows = call.task.rows_out},
          {.rows = call.task.rows_in},
          trilinear_weights(call)};
}

// How many edges reach each row that the pass writes, from the layer alone.
Arrivals arrivals_of(const Layer& layer) {
  const bool writes_coarse_rows = layer.is_transposed() == layer.is_backward();
  if (writes_coarse_rows) return Arrivals::many;
  const Window& window = layer.window;
  for (int axis = 0; axis < 3; ++axis) {
    // Two taps reach one fine cell if their offsets agree modulo the stride.
    const int stride = window.stride[axis];
    if (window.kernel[axis] > stride / std::gcd(stride, window.dilation[axis])) return Arrivals::many;
  }
  const bool tiles = window.kernel == window.stride && !window.extent;
  const bool aligned = window.padding == Axes{0, 0, 0} && window.dilation == Axes{1, 1, 1};
  const bool reaches_all = layer.support == Support::generate || (tiles && layer.support == Support::cover) ||
                           (tiles && aligned && layer.support == Support::floor);
  return reaches_all ? Arrivals::exactly_one : Arrivals::at_most_one;
}

class PoolGather final : public Family {
 public:
  PoolGather()
      : Family({"pool_gather", DeviceKind::cuda, "each written row reads its neighbours", local_pools(),
                all_but_wgrad(), every_dtype()}) {}

  void offer(const Task& task, const Offers& offers) const override {
    offer_walks(task, offers);
    const Layer& layer = task.layer;
    const bool folds_plainly =
        layer.is_backward() ? pool_kind_of(layer) == PoolKind::sum : layer.op != Op::trilinear_upsample;
    if (folds_plainly) offer_tiles(task, offers, 320);
  }

  void execute(Call& call) const override {
    if (const std::optional<EdgeTiles> tiles = edge_tiles(call)) {
      if (call.runs()) tiled_pool(pool_of(call.layer), *tiles, call.source(), call.target(), call.stream);
      return;
    }
    const bool backward = call.layer.is_backward();
    LocalPool local = local_pool_of(call);
    if (!backward || local.pool.kind == PoolKind::max)
      local.gather = neighbour_table(call, Direction::gather);
    if (backward) local.reversed = neighbour_table(call, Direction::reversed);
    if (backward && local.pool.kind == PoolKind::mean) local.totals = row_totals(call);
    pool_by_gathering(call, local, walk_of(call));
  }
};

class PoolScatter final : public Family {
 public:
  PoolScatter()
      : Family({"pool_scatter", DeviceKind::cuda,
                "each row is read once and sent to its neighbours, by atomics where windows overlap",
                local_pools(), all_but_wgrad(), all_but_fp8()}) {}

  // Such a gradient needs no atomics, no clearing and no reversed table.
  Rank rank(const Layer& layer) const override {
    return layer.is_local_pool() && layer.is_backward() && arrivals_of(layer) == Arrivals::exactly_one
               ? Rank::preferred
               : Rank::usual;
  }

  void execute(Call& call) const override {
    const bool backward = call.layer.is_backward();
    const Arrivals arrivals = arrivals_of(call.layer);
    LocalPool local = local_pool_of(call);
    (backward ? local.gather : local.reversed) =
        neighbour_table(call, backward ? Direction::gather : Direction::reversed);
    if (local.pool.kind == PoolKind::mean && (backward || arrivals == Arrivals::many))
      local.totals = row_totals(call);
    pool_by_scattering(call, local, arrivals);
  }
};

}  // namespace

void add_local_pools(Families& families) {
  families.push_back(std::make_unique<PoolGather>());
  families.push_back(std::make_unique<PoolScatter>());
}

}  // namespace latticebench::kernels
