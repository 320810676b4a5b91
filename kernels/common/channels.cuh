#pragma once

#include <cstring>
#include <type_traits>

#include "kernels/common/launch.cuh"
#include "kernels/common/scalar.cuh"

// For kernels in which a thread owns a few adjacent channels, a "pack", of a row. Arrays are 16-byte aligned.
namespace latticebench::kernels {

constexpr int kRowBlockThreads = 256;

// The channels in 16 bytes of output.
template <class T>
constexpr int kPackWidth = 16 / sizeof(Result<T>);

// As with_storage, for the passes that have no fp8.
template <class Action>
void with_trainable_storage(Dtype dtype, Action action) {
  if (dtype == Dtype::fp8) throw std::invalid_argument("fp8 has no kernel for this operation");
  if (dtype == Dtype::fp16) return action(__half{});
  if (dtype == Dtype::bf16) return action(__nv_bfloat16{});
  action(float{});
}

// Calls action with the pack width as an integral constant: 16 bytes if they divide a row, else one channel.
template <class T, class Action>
void with_width(int channels, Action action) {
  if (channels % kPackWidth<T> == 0) return action(std::integral_constant<int, kPackWidth<T>>{});
  action(std::integral_constant<int, 1>{});
}

// x runs over a row's packs and y over rows; blocks tile the rows in x and wide rows in y.
inline Grid row_grid(int64_t rows, int packs, int rows_per_thread = 1) {
  const int tiles = ceil_div(packs, 32);
  const int lanes = ceil_div(packs, tiles);
  const int height = kRowBlockThreads / lanes;
  return {dim3(static_cast<unsigned>(ceil_div<int64_t>(rows, int64_t{height} * rows_per_thread)), tiles),
          dim3(lanes, height)};
}

__device__ __forceinline__ int grid_row() { return blockIdx.x * blockDim.y + threadIdx.y; }

template <int kWidth>
__device__ __forceinline__ int grid_channel() {
  return (blockIdx.y * blockDim.x + threadIdx.x) * kWidth;
}

// One column of a row-major array. A row's address takes a single multiply-add.
template <class T>
class Column {
 public:
  template <class U>
  using SameConst = std::conditional_t<std::is_const_v<T>, const U, U>;

  __device__ Column(SameConst<void>* array, int channels, int channel)
      : first_(static_cast<T*>(array) + channel), row_bytes_(channels * static_cast<int>(sizeof(T))) {}

  __device__ T* at(int row) const {
    // Left to itself, the compiler widens the pitch once and then multiplies in 64 bits for every row.
    int64_t offset;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(offset) : "r"(row), "r"(row_bytes_));
    return reinterpret_cast<T*>(reinterpret_cast<SameConst<char>*>(first_) + offset);
  }

 private:
  T* first_;
  int row_bytes_;
};

template <int kBytes>
using Word = std::conditional_t<
    kBytes == 16, uint4,
    std::conditional_t<
        kBytes == 8, uint2,
        std::conditional_t<kBytes == 4, uint32_t, std::conditional_t<kBytes == 2, uint16_t, uint8_t>>>>;

// A pack as it lies in memory. Holding words keeps loads whole and two-byte values two to a register.
template <class T, int kWidth>
struct Stored {
  static constexpr int kBytes = sizeof(T) * kWidth;
  static constexpr int kWords = kBytes > 16 ? kBytes / 16 : 1;
  using Unit = Word<kBytes / kWords>;
  Unit words[kWords];
};

template <int kWidth>
struct Floats {
  float values[kWidth];
  __device__ float& operator[](int index) { return values[index]; }
  __device__ float operator[](int index) const { return values[index]; }
};

// For data that the running kernel does not write.
template <int kWidth, class T>
__device__ __forceinline__ Stored<T, kWidth> load_stored(const T* source) {
  using Pieces = Stored<T, kWidth>;
  Pieces stored;
#pragma unroll
  for (int word = 0; word < Pieces::kWords; ++word) {
    stored.words[word] = __ldg(reinterpret_cast<const typename Pieces::Unit*>(source) + word);
  }
  return stored;
}

template <class T, int kWidth>
__device__ __forceinline__ void store(T* target, const Stored<T, kWidth>& stored) {
  using Pieces = Stored<T, kWidth>;
#pragma unroll
  for (int word = 0; word < Pieces::kWords; ++word) {
    reinterpret_cast<typename Pieces::Unit*>(target)[word] = stored.words[word];
  }
}

template <class To, class From>
__device__ __forceinline__ To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof(To));
  return to;
}

template <class T, int kWidth>
__device__ __forceinline__ Floats<kWidth> widen(const Stored<T, kWidth>& stored) {
  Floats<kWidth> floats;
  if constexpr (sizeof(T) == 2 && kWidth > 1) {
    const auto pairs = same_bits<Pack<uint32_t, kWidth / 2>>(stored);
#pragma unroll
    for (int pair = 0; pair < kWidth / 2; ++pair) {
      const uint32_t bits = pairs.values[pair];
      const float2 both = std::is_same_v<T, __half>
                              ? __half22float2(same_bits<__half2>(bits))
                              : float2{__uint_as_float(bits << 16), __uint_as_float(bits & 0xFFFF0000U)};
      floats[2 * pair] = both.x;
      floats[2 * pair + 1] = both.y;
    }
  } else {
    const auto pack = same_bits<Pack<T, kWidth>>(stored);
#pragma unroll
    for (int index = 0; index < kWidth; ++index) floats[index] = to_float(pack.values[index]);
  }
  return floats;
}

template <int kWidth, class T>
__device__ __forceinline__ Floats<kWidth> load_floats(const T* source) {
  return widen(load_stored<kWidth>(source));
}

template <class T, int kWidth>
__device__ __forceinline__ void store_floats(T* target, const Floats<kWidth>& floats) {
  Pack<T, kWidth> pack;
#pragma unroll
  for (int index = 0; index < kWidth; ++index) pack.values[index] = from_float<T>(floats[index]);
  store(target, same_bits<Stored<T, kWidth>>(pack));
}

// Folds the values of a row_grid block's rows, in a fixed order. The result is valid where threadIdx.y is 0.
// The whole block must call it.
template <int kWidth, class Fold>
__device__ __forceinline__ Floats<kWidth> fold_block_rows(Floats<kWidth> mine, Fold fold) {
  __shared__ float others[kWidth][kRowBlockThreads];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (unsigned live = blockDim.y; live > 1; live = (live + 1) / 2) {
    const unsigned kept = (live + 1) / 2;
    if (threadIdx.y >= kept && threadIdx.y < live) {
#pragma unroll
      for (int index = 0; index < kWidth; ++index) others[index][thread] = mine[index];
    }
    __syncthreads();
    if (threadIdx.y + kept < live) {
#pragma unroll
      for (int index = 0; index < kWidth; ++index) {
        mine[index] = fold(mine[index], others[index][thread + kept * blockDim.x]);
      }
    }
  }
  __syncthreads();
  return mine;
}

template <int kWidth>
__device__ __forceinline__ Floats<kWidth> filled(float value) {
  Floats<kWidth> floats;
#pragma unroll
  for (int index = 0; index < kWidth; ++index) floats[index] = value;
  return floats;
}

template <int kWidth>
__device__ __forceinline__ Floats<kWidth> divided(Floats<kWidth> floats, float divisor) {
#pragma unroll
  for (int index = 0; index < kWidth; ++index) floats[index] /= divisor;
  return floats;
}

// Unlike fmaxf, it lets a NaN through.
struct Larger {
  __device__ float operator()(float left, float right) const {
    return right > left || isnan(right) ? right : left;
  }
};

struct Add {
  __device__ float operator()(float left, float right) const { return left + right; }
};

}  // namespace latticebench::kernels
