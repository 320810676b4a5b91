// A thread reads one pack of one row once and sends it along the row's edges: by atomics into fp32 sums
// or, where no two edges meet, straight into the result.
#include "kernels/pool/local.hpp"
#include "kernels/pool/ties.cuh"

namespace latticebench::kernels {
namespace {

enum class Delivery { store, add, max };

struct Scatter {
  Table table;  // a column for each sending row
  int channels = 0;
  const void* values = nullptr;
  const float* tap_weights = nullptr;
  const float* edge_weights = nullptr;
  const float* sender_totals = nullptr;
  // For a maximum's gradient: the receivers' features and the senders' maxima.
  const void* features = nullptr;
  const void* maxima = nullptr;
  Delivery delivery = Delivery::add;
  void* receivers = nullptr;  // the result for Delivery::store, else 32-bit accumulators
};

// Unsigned keys in the order of the floats, with NaN on top. No float has key 0, which marks an empty row.
__device__ __forceinline__ uint32_t order_key(float value) {
  const uint32_t bits = isnan(value) ? 0x7FFFFFFFU : __float_as_uint(value);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}

__device__ __forceinline__ float keyed_value(uint32_t key) {
  return key == 0 ? 0 : __uint_as_float(key >> 31 != 0 ? key & 0x7FFFFFFFU : ~key);
}

template <int kWidth>
__device__ __forceinline__ void add_atomically(float* sums, const Floats<kWidth>& values) {
#if LB_HAS_VECTOR_ATOMICS
  constexpr int kStep = kWidth % 4 == 0 ? 4 : 1;
#else
  constexpr int kStep = 1;
#endif
  using Unit = std::conditional_t<kStep == 4, float4, float>;
  const auto units = same_bits<Pack<Unit, kWidth / kStep>>(values);
#pragma unroll
  for (int unit = 0; unit < kWidth / kStep; ++unit)
    atomicAdd(reinterpret_cast<Unit*>(sums) + unit, units.values[unit]);
}

template <class T, int kWidth>
__device__ __forceinline__ void deliver(const Scatter& scatter, int64_t offset,
                                        const Floats<kWidth>& values) {
  if (scatter.delivery == Delivery::store) {
    store_floats(static_cast<T*>(scatter.receivers) + offset, values);
  } else if (scatter.delivery == Delivery::add) {
    add_atomically(static_cast<float*>(scatter.receivers) + offset, values);
  } else {
#pragma unroll
    for (int index = 0; index < kWidth; ++index) {
      atomicMax(static_cast<uint32_t*>(scatter.receivers) + offset + index, order_key(values[index]));
    }
  }
}

// Calls visit(receiver, tap, its features if kLoads) for a row's edges, with several loads in flight.
template <bool kLoads, class T, int kWidth, class Visit>
__device__ __forceinline__ void for_each_edge(const Scatter& scatter, int row, int channel, Visit visit) {
  constexpr int kInFlight = 4;
  const Table& table = scatter.table;
  const Column<const T> features(scatter.features, scatter.channels, channel);
  const int32_t* entry = table.entries + row;
#pragma unroll 1
  for (int first_tap = 0; first_tap < table.taps; first_tap += kInFlight) {
    int receivers[kInFlight];
    Stored<T, kWidth> loaded[kInFlight] = {};
#pragma unroll
    for (int step = 0; step < kInFlight; ++step, entry += table.rows) {
      receivers[step] = first_tap + step < table.taps ? __ldg(entry) : -1;
    }
#pragma unroll
    for (int step = 0; step < kInFlight; ++step) {
      if (kLoads && receivers[step] >= 0) loaded[step] = load_stored<kWidth>(features.at(receivers[step]));
    }
#pragma unroll
    for (int step = 0; step < kInFlight; ++step) {
      if (receivers[step] >= 0) visit(receivers[step], first_tap + step, loaded[step]);
    }
  }
}

template <class T, int kWidth>
__global__ void scatter_kernel(const Scatter scatter) {
  const int row = grid_row();
  const int channel = grid_channel<kWidth>();
  if (row >= scatter.table.rows || channel >= scatter.channels) return;
  auto values = load_floats<kWidth>(Column<const T>(scatter.values, scatter.channels, channel).at(row));
  // A total of zero belongs to a row with no edge, which sends nothing.
  if (scatter.sender_totals != nullptr) values = divided(values, scatter.sender_totals[row]);
  for_each_edge<false, T, kWidth>(
      scatter, row, channel, [&](int receiver, int tap, const Stored<T, kWidth>&) {
        float weight = scatter.tap_weights != nullptr ? __ldg(scatter.tap_weights + tap) : 1;
        if (scatter.edge_weights != nullptr)
          weight = __ldg(scatter.edge_weights + int64_t{tap} * scatter.table.rows + row);
        Floats<kWidth> sent;
#pragma unroll
        for (int index = 0; index < kWidth; ++index) sent[index] = values[index] * weight;
        deliver<T>(scatter, int64_t{receiver} * scatter.channels + channel, sent);
      });
}

template <class T, int kWidth>
__global__ void scatter_ties_kernel(const Scatter scatter) {
  const int row = grid_row();
  const int channel = grid_channel<kWidth>();
  if (row >= scatter.table.rows || channel >= scatter.channels) return;
  const int64_t offset = int64_t{row} * scatter.channels + channel;
  const auto maxima = load_stored<kWidth>(static_cast<const T*>(scatter.maxima) + offset);
  const auto gradient = load_stored<kWidth>(static_cast<const T*>(scatter.values) + offset);
  Floats<kWidth> counts{};
  for_each_edge<true, T, kWidth>(scatter, row, channel, [&](int, int, const Stored<T, kWidth>& features) {
    count_ties(counts, widen(features), widen(maxima));
  });
  const auto shares = shared_among(widen(gradient), counts);
  for_each_edge<true, T, kWidth>(scatter, row, channel,
                                 [&](int receiver, int, const Stored<T, kWidth>& features) {
                                   deliver<T>(scatter, int64_t{receiver} * scatter.channels + channel,
                                              where_tied(shares, widen(features), widen(maxima)));
                                 });
}

template <class T, int kWidth>
__global__ void collect_kernel(const Scatter scatter, const float* totals, int rows, T* result) {
  const int row = grid_row();
  const int channel = grid_channel<kWidth>();
  if (row >= rows || channel >= scatter.channels) return;
  const int64_t offset = int64_t{row} * scatter.channels + channel;
  auto values = load_floats<kWidth>(static_cast<const float*>(scatter.receivers) + offset);
  if (scatter.delivery == Delivery::max) {
#pragma unroll
    for (int index = 0; index < kWidth; ++index) values[index] = keyed_value(__float_as_uint(values[index]));
  }
  if (totals != nullptr && totals[row] > 0) values = divided(values, totals[row]);
  store_floats(result + offset, values);
}

// `totals` divide the `rows` receivers' sums.
void run_scatter(const Pool& pool, Scatter scatter, Arrivals arrivals, const float* totals, int rows,
                 void* result, void* workspace, cudaStream_t stream) {
  if (rows == 0) return;
  const bool accumulates = arrivals == Arrivals::many;
  if (!accumulates) scatter.delivery = Delivery::store;
  scatter.receivers = accumulates ? workspace : result;
  if (arrivals != Arrivals::exactly_one) {
    const size_t value_bytes = accumulates ? sizeof(float) : size_of(pool.dtype);
    check(cudaMemsetAsync(scatter.receivers, 0, value_bytes * rows * pool.channels, stream),
          "clearing a pool's sums");
  }
  with_trainable_storage(pool.dtype, [&](auto type) {
    using T = decltype(type);
    with_width<T>(pool.channels, [&](auto width) {
      constexpr int kWidth = decltype(width)::value;
      launch(scatter.maxima != nullptr ? scatter_ties_kernel<T, kWidth> : scatter_kernel<T, kWidth>,
             row_grid(scatter.table.rows, pool.channels / kWidth), stream, scatter);
      if (!accumulates) return;
      launch(collect_kernel<T, kWidth>, row_grid(rows, pool.channels / kWidth), stream, scatter, totals, rows,
             static_cast<T*>(result));
    });
  });
}

}  // namespace

size_t scatter_pool_workspace(const Pool& pool, int rows, Arrivals arrivals) {
  return arrivals == Arrivals::many ? sizeof(float) * rows * pool.channels : 0;
}

void scatter_pool(const LocalPool& local, const void* features, void* output, Arrivals arrivals,
                  void* workspace, cudaStream_t stream) {
  const Pool& pool = local.pool;
  const bool averages = pool.kind == PoolKind::mean;
  Scatter scatter{local.reversed, pool.channels, features};
  // The mean of one row is that row, whatever its weight.
  if (!averages || arrivals == Arrivals::many) scatter.tap_weights = local.tap_weights;
  if (pool.kind == PoolKind::max) scatter.delivery = Delivery::max;
  run_scatter(pool, scatter, arrivals, averages ? local.totals : nullptr, local.gather.rows, output,
              workspace, stream);
}

void scatter_pool_backward(const LocalPool& local, const PoolGradient& gradient, Arrivals arrivals,
                           void* workspace, cudaStream_t stream) {
  const Pool& pool = local.pool;
  Scatter scatter{local.gather, pool.channels, gradient.grad_output, local.tap_weights, local.edge_weights};
  if (pool.kind == PoolKind::mean) scatter.sender_totals = local.totals;
  if (pool.kind == PoolKind::max) {
    scatter.features = gradient.features;
    scatter.maxima = gradient.saved_output;
  }
  run_scatter(pool, scatter, arrivals, nullptr, local.reversed.rows, gradient.grad_features, workspace,
              stream);
}

}  // namespace latticebench::kernels
