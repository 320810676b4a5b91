#pragma once

#include "kernels/common/barrier.cuh"
#include "kernels/common/channels.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/conv/epilogue.cuh"
#include "kernels/conv/implicit/kernel.hpp"

namespace latticebench::kernels {

// Calls action(T{}, its dtype) for fp16, bf16 and then each of the MoreTypes.
template <class... MoreTypes, class Action>
void for_types(Action action) {
  action(__half{}, Dtype::fp16);
  action(__nv_bfloat16{}, Dtype::bf16);
  (action(MoreTypes{}, std::is_same_v<MoreTypes, Tf32>    ? Dtype::tf32
                       : std::is_same_v<MoreTypes, float> ? Dtype::fp32
                                                          : Dtype::fp8),
   ...);
}

inline std::string shape_name(const char* engine, int rows, int columns) {
  return engine + std::to_string(rows) + "x" + std::to_string(columns);
}

namespace detail {

template <class Out>
__device__ __forceinline__ uint32_t round_pair(float low, float high) {
  if constexpr (std::is_same_v<Out, __half>) {
    return same_bits<uint32_t>(__floats2half2_rn(low, high));
  } else {
    return same_bits<uint32_t>(__floats2bfloat162_rn(low, high));
  }
}

template <class Out, bool kPlain, int kSums>
__device__ __forceinline__ void store_runs(const SumTarget& target, const float (&sums)[kSums], int2 rows,
                                           int first_channel) {
  constexpr int kRun = 16 / sizeof(Out);
  const int lane_channel = first_channel + lane_id() % 4 * kRun;
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int row = half == 0 ? rows.x : rows.y;
    const uint64_t first =
        uint64_t{static_cast<uint32_t>(row)} * static_cast<uint32_t>(target.channels) + lane_channel;
    Out* const values = static_cast<Out*>(target.values) + first;
#pragma unroll
    for (int run = 0; run < kSums / 2 / kRun; ++run) {
      const int offset = run * 4 * kRun;
      const bool inside = row >= 0 && lane_channel + offset < target.channels;
      Floats<kRun> sum;
#pragma unroll
      for (int i = 0; i < kRun; ++i) sum[i] = sums[run * 2 * kRun + i / 2 * 4 + half * 2 + i % 2];
      if constexpr (!kPlain) {
        if (inside) sum = activated<Out>(sum, target.epilogue, first + offset, lane_channel + offset);
      }
      uint4 words;
      if constexpr (kRun == 4) {
        words = same_bits<uint4>(sum);
      } else {
        words = {round_pair<Out>(sum[0], sum[1]), round_pair<Out>(sum[2], sum[3]),
                 round_pair<Out>(sum[4], sum[5]), round_pair<Out>(sum[6], sum[7])};
      }
      if (inside) *reinterpret_cast<uint4*>(values + offset) = words;
    }
  }
}

}  // namespace detail

// Stores a warp's 16 x (2 kSums) sums, a row of mma() fragments over columns that channel_of_column permuted.
// `rows` are the target rows of this lane's upper and lower fragment row, or -1.
template <class T, int kSums>
__device__ __forceinline__ void store_sums(const SumTarget& target, const float (&sums)[kSums], int2 rows,
                                           int first_channel) {
  if (!target.epilogue.is_empty()) {
    detail::store_runs<Result<T>, false>(target, sums, rows, first_channel);
  } else if (target.is_float) {
    detail::store_runs<float, true>(target, sums, rows, first_channel);
  } else {
    detail::store_runs<Result<T>, true>(target, sums, rows, first_channel);
  }
}

// Written out, because a loop this long is not unrolled and the sums would leave their registers.
template <class T, int kSlabs, int kSums>
__device__ __forceinline__ void store_sums(const SumTarget& target, const float (&sums)[kSlabs][kSums],
                                           const int2 (&rows)[kSlabs], int first_channel) {
  static_assert(kSlabs <= 2);
  store_sums<T>(target, sums[0], rows[0], first_channel);
  if constexpr (kSlabs == 2) store_sums<T>(target, sums[1], rows[1], first_channel);
}

// One instruction, which the compiler does not find by itself.
__device__ __forceinline__ const char* row_address(const char* base, uint32_t row, uint32_t row_bytes) {
  const char* address;
  asm volatile("mad.wide.u32 %0, %1, %2, %3;" : "=l"(address) : "r"(row), "r"(row_bytes), "l"(base));
  return address;
}

// Read as unsigned, the source rows below this are present and reach past `offset`.
__device__ __forceinline__ uint32_t row_bound(const GemmArguments& gemm, int offset) {
  return offset < gemm.row_bytes ? INT32_MAX : 0;
}

// The 16 bytes at `offset` of a row; zeros if the row is absent or ends before them. In assembly, or the
// compiler waits for one load before it starts the next.
__device__ __forceinline__ uint4 gather_chunk(const GemmArguments& gemm, int row, int offset) {
  uint4 chunk{};
  asm volatile(
      "{.reg .pred present; setp.lt.u32 present, %5, %6; @present ld.global.v4.u32 {%0,%1,%2,%3}, [%4];}"
      : "+r"(chunk.x), "+r"(chunk.y), "+r"(chunk.z), "+r"(chunk.w)
      : "l"(row_address(gemm.features + offset, row, gemm.row_bytes)), "r"(row),
        "r"(row_bound(gemm, offset)));
  return chunk;
}

template <int kSums>
__device__ __forceinline__ float (&fragment(float (&sums)[kSums], int index))[4] {
  return reinterpret_cast<float(&)[4]>(sums[4 * index]);
}

// One thread of each block asks for a piece of the first weights, while the previous kernel ends.
__device__ __forceinline__ void prefetch_weights(const GemmArguments& gemm, uint32_t tap_bytes) {
  constexpr int64_t kPieceBytes = 8192;
  const int64_t first = (blockIdx.y * gridDim.x + blockIdx.x) * kPieceBytes;
  const int64_t left = int64_t{tap_bytes} * gemm.taps * gemm.column_blocks - first;
  if (left > 0) prefetch_to_l2(gemm.weights + first, min(left, kPieceBytes));
}

// The position that a worker takes in a round, back and forth, which evens out a queue sorted by length.
__device__ __forceinline__ int snake_position(int round, int worker, int workers) {
  return round * workers + (round % 2 == 0 ? worker : workers - 1 - worker);
}

}  // namespace latticebench::kernels
