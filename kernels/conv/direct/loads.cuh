#pragma once

#include "kernels/common/channels.cuh"
#include "kernels/conv/direct/direct.hpp"

namespace latticebench::kernels {

// Reads one group's channels four at a time. Fetching and widening are apart, so that a load can be in
// flight during the previous step's arithmetic.
class QuadReader {
 public:
  __device__ QuadReader(const TypedRows& rows, int channels, int group_channels, int group)
      : rows_(rows), channels_(channels), width_(group_channels), first_(group * group_channels) {}

  // Zeros past the group's last channel.
  __device__ __forceinline__ uint4 fetch(int row, int channel) const {
    uint4 bits{};
    if (channel >= width_) return bits;
    const int64_t offset = int64_t{row} * channels_ + first_ + channel;
    if (!aligned()) {
      bits.x = fetch_one(offset);
      if (channel + 1 < width_) bits.y = fetch_one(offset + 1);
      if (channel + 2 < width_) bits.z = fetch_one(offset + 2);
      if (channel + 3 < width_) bits.w = fetch_one(offset + 3);
    } else if (size_of(rows_.dtype) == 4) {
      bits = __ldg(static_cast<const uint4*>(rows_.values) + (offset >> 2));
    } else if (size_of(rows_.dtype) == 2) {
      const uint2 half = __ldg(static_cast<const uint2*>(rows_.values) + (offset >> 2));
      bits.x = half.x;
      bits.y = half.y;
    } else {
      bits.x = __ldg(static_cast<const uint32_t*>(rows_.values) + (offset >> 2));
    }
    return bits;
  }

  __device__ __forceinline__ float4 widened(uint4 bits) const {
    if (size_of(rows_.dtype) == 4) return same_bits<float4>(bits);
    if (rows_.dtype == Dtype::fp8) {
      const uint32_t bytes = aligned() ? bits.x : bits.x | bits.y << 8 | bits.z << 16 | bits.w << 24;
      return same_bits<float4>(widen(Stored<__nv_fp8_e4m3, 4>{{bytes}}));
    }
    const uint2 pairs =
        aligned() ? uint2{bits.x, bits.y} : uint2{bits.x | bits.y << 16, bits.z | bits.w << 16};
    return same_bits<float4>(rows_.dtype == Dtype::fp16 ? widen(Stored<__half, 4>{{pairs}})
                                                        : widen(Stored<__nv_bfloat16, 4>{{pairs}}));
  }

 private:
  __device__ bool aligned() const { return width_ % 4 == 0; }

  __device__ __forceinline__ uint32_t fetch_one(int64_t offset) const {
    if (size_of(rows_.dtype) == 4) return __ldg(static_cast<const uint32_t*>(rows_.values) + offset);
    if (size_of(rows_.dtype) == 2) return __ldg(static_cast<const uint16_t*>(rows_.values) + offset);
    return __ldg(static_cast<const uint8_t*>(rows_.values) + offset);
  }

  TypedRows rows_;
  int channels_;
  int width_;
  int first_;
};

// Lists one tap's edges among kRows rows from first_row, in order, as (source row, row - first_row).
// A whole warp calls it; it returns the count.
template <int kRows, class Record>
__device__ __forceinline__ int list_tap_edges(const Table& table, int tap, int first_row, int lane,
                                              Record record) {
  int sources[kRows / 32];
#pragma unroll
  for (int step = 0; step < kRows / 32; ++step) {
    const int row = first_row + step * 32 + lane;
    sources[step] = row < table.rows ? __ldg(table.entries + int64_t{tap} * table.rows + row) : -1;
  }
  int count = 0;
#pragma unroll
  for (int step = 0; step < kRows / 32; ++step) {
    const unsigned present = __ballot_sync(kFullWarp, sources[step] >= 0);
    if (sources[step] >= 0) {
      record(count + __popc(present & ((1U << lane) - 1)), sources[step], step * 32 + lane);
    }
    count += __popc(present);
  }
  return count;
}

}  // namespace latticebench::kernels
