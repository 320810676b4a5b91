#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/map/schedule.hpp"

namespace latticebench::kernels {

constexpr int kTileWriterThreads = 256;

// The taps first_tap + i that lie in the split blockIdx.y, as bits i.
__device__ __forceinline__ uint32_t taps_of_split(int first_tap, int taps_per_split) {
  const auto below = [&](int tap) {
    return static_cast<uint32_t>((uint64_t{1} << min(max(tap - first_tap, 0), 32)) - 1);
  };
  return below((blockIdx.y + 1) * taps_per_split) & ~below(blockIdx.y * taps_per_split);
}

// Writes a schedule's tiles, with a thread for each of their rows; blockIdx.y is the split.
class TileWriter {
 public:
  static Grid grid(const Schedule& schedule) {
    Grid threads = grid_for(schedule.rows, kTileWriterThreads);
    threads.blocks.y = schedule.splits;
    return threads;
  }

  // `row` is -1 past the last.
  __device__ TileWriter(const Schedule& schedule, int row) : schedule_(schedule) {
    const int height = schedule.tile_rows;
    const int position = static_cast<int>(thread_item());
    const int height_bits = __ffs(height) - 1;
    const int split_tiles = (schedule.rows + height - 1) >> height_bits;
    in_tile_ = position >> height_bits < split_tiles;
    tile_ = blockIdx.y * split_tiles + (position >> height_bits);
    tile_row_ = position & (height - 1);
    const int split_first = blockIdx.y * schedule.rows;
    if (in_tile_) schedule.targets[int64_t{tile_} * height + tile_row_] = row < 0 ? -1 : split_first + row;
    steps_ = schedule.steps + int64_t{tile_} * schedule.max_steps;
    sources_ = opaque(schedule.sources + int64_t{tile_} * schedule.max_steps * height + tile_row_);
  }

  // The whole block calls it, each with its row's taps first_tap + i as bits i. Returns those of the tile,
  // each of which then needs an add_source().
  __device__ uint32_t add_steps(int first_tap, uint32_t mask) {
    const int height = schedule_.tile_rows;
    uint32_t groups[kMostGroups] = {};
    if (height < 32) {
      groups[0] = fold_lanes(mask, kShortestTile, [](unsigned a, unsigned b) { return a | b; });
    } else if (height == 32) {
      groups[0] = warp_or(mask);
    } else {
      __shared__ __align__(8) uint32_t warp_masks[kTileWriterThreads / 32];
      __syncthreads();
      mask = warp_or(mask);
      if (lane_id() == 0) warp_masks[threadIdx.x / 32] = mask;
      __syncthreads();
      const auto* pairs = reinterpret_cast<const uint2*>(warp_masks) + (threadIdx.x - tile_row_) / kGroupRows;
#pragma unroll
      for (int group = 0; group < kMostGroups; ++group) {
        if (group * kGroupRows < height) groups[group] = pairs[group].x | pairs[group].y;
      }
    }
    const uint32_t tile_mask = groups[0] | groups[1] | groups[2] | groups[3];

#pragma unroll 1
    for (int i = tile_row_; i < 32; i += height) {
      if ((tile_mask >> i & 1) == 0) continue;
      uint32_t word = first_tap + i;
#pragma unroll
      for (int group = 0; group < kMostGroups; ++group) word |= (groups[group] >> i & 1) << (16 + group);
      steps_[length_ + __popc(tile_mask & ((1U << i) - 1))] = word;
    }
    next_source_ = length_ * height;
    length_ += __popc(tile_mask);
    return tile_mask;
  }

  __device__ void add_source(int source) {
    sources_[next_source_] = source;
    next_source_ += schedule_.tile_rows;
  }

  __device__ void finish() const {
    if (!in_tile_) return;
    if (length_ == 0) sources_[0] = -1;
    if (tile_row_ != 0) return;
    if (length_ == 0) steps_[0] = 0;
    schedule_.lengths[tile_] = schedule_.queue[tile_] = {tile_, max(length_, 1)};
  }

 private:
  static constexpr int kShortestTile = 16, kMostGroups = 4;
  static_assert(kGroupRows == 64 && kMostGroups * kGroupRows == kTileWriterThreads);

  const Schedule& schedule_;
  bool in_tile_;
  int tile_, tile_row_;
  uint32_t* steps_;
  int32_t* sources_;
  int length_ = 0;
  unsigned next_source_ = 0;
};

}  // namespace latticebench::kernels
