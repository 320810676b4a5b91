#include "kernels/pool/local.hpp"
#include "kernels/pool/reducers.cuh"
#include "kernels/pool/ties.cuh"
#include "kernels/pool/walk.cuh"

namespace latticebench::kernels {
namespace {

template <class T, int kWidth>
struct WeightedSum : PackReducer<T, kWidth> {
  struct Loaded {
    Stored<T, kWidth> values;
    float weight;
    float divisor;
  };
  using PackReducer<T, kWidth>::PackReducer;

  __device__ Loaded load(int source, int tap) const {
    const Gather& from = this->gather;
    Loaded loaded{PackReducer<T, kWidth>::load(source, tap), 1, 1};
    if (from.tap_weights != nullptr) loaded.weight = __ldg(from.tap_weights + tap);
    if (from.edge_weights != nullptr)
      loaded.weight = __ldg(from.edge_weights + int64_t{tap} * from.rows + this->row);
    if (from.source_totals != nullptr) loaded.divisor = __ldg(from.source_totals + source);
    return loaded;
  }
  __device__ void add(const Loaded& loaded) {
    const auto values = widen(loaded.values);
    const float weight =
        this->gather.source_totals != nullptr ? loaded.weight / loaded.divisor : loaded.weight;
    total += weight;
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] = fmaf(weight, values[index], sums[index]);
  }
  __device__ void finish(int edges) const {
    store_floats(this->target(), this->gather.averages && edges > 0 ? divided(sums, total) : sums);
  }

  Floats<kWidth> sums{};
  float total = 0;
};

struct Ties {
  PoolGradient gradient;
  float* shares;  // [output rows, channels]: the gradient of each input that equals the maximum
  int channels;
};

// Over an output row's inputs.
template <class T, int kWidth>
struct TieShares {
  using Loaded = Stored<T, kWidth>;

  __device__ TieShares(const Ties& ties, int row, int channel)
      : ties(ties),
        features(ties.gradient.features, ties.channels, channel),
        offset(int64_t{row} * ties.channels + channel),
        maxima(load_stored<kWidth>(static_cast<const T*>(ties.gradient.saved_output) + offset)) {}

  __device__ Loaded load(int source, int /*tap*/) const { return load_stored<kWidth>(features.at(source)); }
  __device__ void add(const Loaded& loaded) { count_ties(counts, widen(loaded), widen(maxima)); }
  __device__ void finish(int /*edges*/) const {
    const auto gradient = load_floats<kWidth>(static_cast<const T*>(ties.gradient.grad_output) + offset);
    store_floats(ties.shares + offset, shared_among(gradient, counts));
  }

  const Ties& ties;
  Column<const T> features;
  int64_t offset;
  Stored<T, kWidth> maxima;
  Floats<kWidth> counts{};
};

// Over an input row's outputs.
template <class T, int kWidth>
struct TieSum {
  struct Loaded {
    Stored<T, kWidth> maxima;
    Stored<float, kWidth> shares;
  };

  __device__ TieSum(const Ties& ties, int row, int channel)
      : maxima(ties.gradient.saved_output, ties.channels, channel),
        shares(ties.shares, ties.channels, channel),
        target(Column<T>(ties.gradient.grad_features, ties.channels, channel).at(row)),
        own(load_stored<kWidth>(Column<const T>(ties.gradient.features, ties.channels, channel).at(row))) {}

  __device__ Loaded load(int source, int /*tap*/) const {
    return {load_stored<kWidth>(maxima.at(source)), load_stored<kWidth>(shares.at(source))};
  }
  __device__ void add(const Loaded& loaded) {
    const auto taken = where_tied(widen(loaded.shares), widen(own), widen(loaded.maxima));
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] += taken[index];
  }
  __device__ void finish(int /*edges*/) const { store_floats(target, sums); }

  Column<const T> maxima;
  Column<const float> shares;
  T* target;
  Stored<T, kWidth> own;
  Floats<kWidth> sums{};
};

void gather_sums(Dtype dtype, const Table& table, const Gather& gather, Walk walk, cudaStream_t stream) {
  const bool weighted =
      gather.tap_weights != nullptr || gather.edge_weights != nullptr || gather.source_totals != nullptr;
  with_storage(dtype, [&](auto type) {
    if (weighted) return walk_rows<WeightedSum, decltype(type)>(table, gather, walk, stream);
    walk_rows<Sum, decltype(type)>(table, gather, walk, stream);
  });
}

}  // namespace

void gather_pool(const LocalPool& local, const void* features, void* output, Walk walk, cudaStream_t stream) {
  const Pool& pool = local.pool;
  const Gather gather{
      features,           output,           pool.channels, pool.kind == PoolKind::mean, local.tap_weights,
      local.edge_weights, local.gather.rows};
  if (pool.kind != PoolKind::max) return gather_sums(pool.dtype, local.gather, gather, walk, stream);
  with_storage(pool.dtype,
               [&](auto type) { walk_rows<Maximum, decltype(type)>(local.gather, gather, walk, stream); });
}

size_t gather_pool_backward_workspace(const LocalPool& local) {
  return local.pool.kind == PoolKind::max ? sizeof(float) * local.gather.rows * local.pool.channels : 0;
}

void gather_pool_backward(const LocalPool& local, const PoolGradient& gradient, Walk walk, void* workspace,
                          cudaStream_t stream) {
  const Pool& pool = local.pool;
  if (pool.kind != PoolKind::max) {
    Gather gather{gradient.grad_output, gradient.grad_features, pool.channels, false, local.tap_weights};
    if (pool.kind == PoolKind::mean) gather.source_totals = local.totals;
    return gather_sums(pool.dtype, local.reversed, gather, walk, stream);
  }
  const Ties ties{gradient, static_cast<float*>(workspace), pool.channels};
  with_trainable_storage(
      pool.dtype, [&](auto type) { walk_rows<TieShares, decltype(type)>(local.gather, ties, walk, stream); });
  gather_tie_shares(local, gradient, ties.shares, walk, stream);
}

void gather_tie_shares(const LocalPool& local, const PoolGradient& gradient, float* shares, Walk walk,
                       cudaStream_t stream) {
  const Ties ties{gradient, shares, local.pool.channels};
  with_trainable_storage(local.pool.dtype, [&](auto type) {
    walk_rows<TieSum, decltype(type)>(local.reversed, ties, walk, stream);
  });
}

}  // namespace latticebench::kernels
