#pragma once

#include "kernels/common/channels.cuh"

// The sums, means and maxima of pools, as the reducers that walk.cuh describes.
namespace latticebench::kernels {

struct Gather {
  const void* sources = nullptr;
  void* result = nullptr;
  int channels = 0;
  bool averages = false;
  const float* tap_weights = nullptr;
  const float* edge_weights = nullptr;  // [taps, rows]
  int rows = 0;
  const float* source_totals = nullptr;  // divide each edge's weight
};

template <class T, int kWidth>
struct PackReducer {
  __device__ PackReducer(const Gather& gather, int row, int channel)
      : gather(gather), sources(gather.sources, gather.channels, channel), row(row), channel(channel) {}

  __device__ Stored<T, kWidth> load(int source, int /*tap*/) const {
    return load_stored<kWidth>(sources.at(source));
  }
  __device__ Result<T>* target() const {
    return Column<Result<T>>(gather.result, gather.channels, channel).at(row);
  }

  const Gather& gather;
  Column<const T> sources;
  int row;
  int channel;
};

template <class T, int kWidth>
struct Sum : PackReducer<T, kWidth> {
  static constexpr float kNeutral = 0;
  using Loaded = Stored<T, kWidth>;
  using PackReducer<T, kWidth>::PackReducer;

  __device__ void add(const Loaded& loaded) {
    const auto values = widen(loaded);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) sums[index] += values[index];
  }
  __device__ void finish(int edges) const {
    Floats<kWidth> result = sums;
    if (this->gather.averages && edges > 1) {
      if constexpr (sizeof(Result<T>) == sizeof(float)) {
        result = divided(sums, edges);
      } else {
        // Divisions would cost as much as the sums, and a narrow result hides the reciprocal's rounding.
        const float share = __fdividef(1, static_cast<float>(edges));
#pragma unroll
        for (int index = 0; index < kWidth; ++index) result[index] *= share;
      }
    }
    store_floats(this->target(), result);
  }

  Floats<kWidth> sums{};
};

template <class T, int kWidth>
struct WideMaximum : PackReducer<T, kWidth> {
  static constexpr float kNeutral = -INFINITY;
  using Loaded = Stored<T, kWidth>;
  using PackReducer<T, kWidth>::PackReducer;

  __device__ void add(const Loaded& loaded) {
    const auto values = widen(loaded);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) best[index] = Larger{}(best[index], values[index]);
  }
  __device__ void finish(int edges) const {
    store_floats(this->target(), edges > 0 ? best : Floats<kWidth>{});
  }

  Floats<kWidth> best = filled<kWidth>(kNeutral);
};

// Compares 16-bit values two at a time, without widening them.
template <class T, int kWidth>
struct PairedMaximum : PackReducer<T, kWidth> {
  static constexpr float kNeutral = -INFINITY;
  using Loaded = Stored<T, kWidth>;
  using PackReducer<T, kWidth>::PackReducer;
  using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
  static constexpr uint32_t kLowest = std::is_same_v<T, __half> ? 0xFC00FC00U : 0xFF80FF80U;

  __device__ static uint32_t larger(uint32_t left, uint32_t right) {
    return same_bits<uint32_t>(__hmax2_nan(same_bits<Pair>(left), same_bits<Pair>(right)));
  }
  __device__ void add(const Loaded& loaded) {
    const uint4& pairs = loaded.words[0];
    best = {larger(best.x, pairs.x), larger(best.y, pairs.y), larger(best.z, pairs.z),
            larger(best.w, pairs.w)};
  }
  __device__ void finish(int edges) const { store(this->target(), Loaded{{edges > 0 ? best : uint4{}}}); }

  uint4 best{kLowest, kLowest, kLowest, kLowest};
};

template <class T, int kWidth>
using Maximum =
    std::conditional_t<sizeof(T) == 2 && kWidth == 8, PairedMaximum<T, kWidth>, WideMaximum<T, kWidth>>;

}  // namespace latticebench::kernels
