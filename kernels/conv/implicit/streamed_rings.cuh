#pragma once

#include "kernels/common/pipeline.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/conv/implicit/tile.cuh"

// A persistent block runs four roles, joined by two pipelines:
//
//   scheduler --batches--> gatherers, weight loader --stages--> two multiplying warpgroups
//
// A step is one tap of a tile, and a batch a few steps with their rows' indices. A stage is some input
// channels of a step's rows and weights. Each role is one chain of dependent instructions, and any of them
// can be the slowest, so all keep their per-stage work small.
namespace latticebench::kernels::streamed {

// A configuration, and what follows from it.
template <class Config>
struct Shape : Config {
  using Config::kRows, Config::kColumns, Config::kPanelBytes, Config::kPanels, Config::kOccupancy;

  static constexpr int kGroups = kRows / kGroupRows, kGroupsPerWarpgroup = kGroups / 2;
  static constexpr int kGroupPanelBytes = kGroupRows * kPanelBytes;
  static constexpr int kWeightPanelBytes = kColumns * kPanelBytes * (Config::kInThirds ? 3 : 2) / 2;
  static constexpr int kRowsBytes = kGroups * kPanels * kGroupPanelBytes;
  static constexpr int kWeightsBytes = kPanels * kWeightPanelBytes;
  static constexpr int kStageBytes = kRowsBytes + kWeightsBytes;
  static_assert(kGroups == 2 || kGroups == 4);
  static_assert(kStageBytes % kSwizzleAlignment == 0 && kGroupsPerWarpgroup * kColumns <= 256);

  // A multiply must fit the registers that a thread starts with, so the widest gets a smaller block.
  static constexpr bool kSlim = kColumns > 128;
  static constexpr int kGatherers = kSlim ? 64 : kWarpgroup, kThreads = (kSlim ? 3 : 4) * kWarpgroup;
  static constexpr int kMultiplierRegisters = kOccupancy > 1 ? 80 : Config::kInThirds ? 200 : 184;
  static constexpr int kLoaderRegisters = (kOccupancy > 1 ? 128 : 256) - kMultiplierRegisters;

  // The roles in the order of their warps; any further warp is idle.
  static constexpr int kFirstGatherer = 2 * kWarpgroup / 32, kScheduler = kFirstGatherer + kGatherers / 32;
  __device__ static bool is_multiplier(int warp) { return warp < kFirstGatherer; }
  __device__ static bool is_gatherer(int warp) { return !is_multiplier(warp) && warp < kScheduler; }
  __device__ static bool is_scheduler(int warp) { return warp == kScheduler; }
  __device__ static bool is_weight_loader(int warp) { return warp == kScheduler + 1; }

  // Adjacent gatherers copy a row's adjacent chunks. Each takes kPasses adjacent rows of a group, whose
  // indices are then one load, and puts them kRowsPerPass apart.
  static constexpr int kChunks = kPanelBytes / 16;
  static constexpr int kRowsPerPass = kGatherers / kChunks, kPasses = kGroupRows / kRowsPerPass;
  __device__ static int row_staged_at(int place) {
    return place % kRowsPerPass * kPasses + place / kRowsPerPass;
  }
};

constexpr int kBatchSlots = 3;
constexpr int kMostBatchSteps = 4;
constexpr int kGroupBits = 4;

struct alignas(16) Batch {
  uint32_t groups;  // kGroupBits a step, under a leading one; 0 ends the work
  int tile, column_block;
  int ends_tile;
};

template <class S>
struct Rings {
  alignas(16) int32_t sources[kBatchSlots][kMostBatchSteps * S::kRows];
  Batch batches[kBatchSlots];
  Batch stage_batches[S::kStages];  // set on a batch's first stage
  int taps[kBatchSlots][kMostBatchSteps];
  Pipeline<kBatchSlots>::Barriers batch_barriers;
  typename Pipeline<S::kStages>::Barriers stage_barriers;

  // Every thread that touches a slot arrives itself, since racecheck follows no chain through another lane.
  __device__ void init() {
    for (int slot = 0; slot < kBatchSlots; ++slot) batch_barriers.init(slot, 32 + 1, S::kGatherers + 1);
    for (int slot = 0; slot < S::kStages; ++slot)
      stage_barriers.init(slot, S::kGatherers + 1, 2 * kWarpgroup);
  }
};

}  // namespace latticebench::kernels::streamed
