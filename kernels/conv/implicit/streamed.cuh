#pragma once

#include "kernels/common/barrier.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/conv/implicit/tile.cuh"

// A persistent block runs four roles, joined by two rings:
//
//   scheduler --steps--> gatherers, weight loader --stages--> two multiplying warpgroups
//
// A step is one tap of a tile, with its rows' indices. A stage is some input channels of a step's rows and
// weights. The blocks of a cluster share a taller tile, and each loads a share of the weights for all.
namespace lb::kernels::streamed {

template <int kBlockRows, int kBlockColumns, int kBytesPerPanel, int kPanelsPerStage, int kStageCount,
          int kBlocksPerProcessor = 1, int kClusterBlocks = 1>
struct Shape {
  static constexpr int kRows = kBlockRows, kColumns = kBlockColumns, kPanelBytes = kBytesPerPanel;
  static constexpr int kPanels = kPanelsPerStage, kStages = kStageCount;
  static constexpr int kOccupancy = kBlocksPerProcessor, kCluster = kClusterBlocks;

  static constexpr int kGroups = kRows / kGroupRows, kGroupsPerWarpgroup = kGroups / 2;
  static constexpr int kGroupPanelBytes = kGroupRows * kPanelBytes,
                       kWeightPanelBytes = kColumns * kPanelBytes;
  static constexpr int kRowsBytes = kGroups * kPanels * kGroupPanelBytes,
                       kWeightsBytes = kPanels * kWeightPanelBytes;
  static constexpr int kStageBytes = kRowsBytes + kWeightsBytes;
  // A multiply must fit the registers that a thread starts with, so wide ones get a smaller block.
  static constexpr bool kSlim = kColumns * kOccupancy > 128;
  static constexpr int kGatherers = kSlim ? 64 : kWarpgroup, kThreads = (kSlim ? 3 : 4) * kWarpgroup;
  static constexpr int kMultiplierRegisters = kOccupancy == 1 ? 200 : kSlim ? 96 : 88;
  static constexpr int kLoaderRegisters = kOccupancy == 1 ? (kSlim ? 104 : 56) : (kSlim ? 48 : 40);
  static_assert(kGroups == 2 || kGroups == 4);
  static_assert(kStageBytes % kSwizzleAlignment == 0 && kGroupsPerWarpgroup * kColumns <= 256);
};

constexpr int kStepSlots = 4;

#if LB_HOPPER
struct alignas(16) StepInfo {
  uint32_t word;  // with this block's groups only
  int tile, column_block;
  int tile_steps;  // 0 ends the work
};

template <class S>
struct Rings {
  alignas(16) int32_t sources[kStepSlots][S::kRows];
  StepInfo steps[kStepSlots];
  StepInfo stages[S::kStages];
  Barrier step_full[kStepSlots], step_empty[kStepSlots];
  Barrier stage_full[S::kStages], stage_empty[S::kStages];

  __device__ void init() {
    for (int slot = 0; slot < kStepSlots; ++slot)
      step_full[slot].init(1), step_empty[slot].init(S::kGatherers + 1);
    for (int slot = 0; slot < S::kStages; ++slot)
      stage_full[slot].init(S::kGatherers + 1), stage_empty[slot].init(8 * S::kCluster);
  }
};

template <class S>
__device__ __forceinline__ int block_rank() {
  return S::kCluster > 1 ? cluster_rank() : 0;
}

// One warp. It claims a tile only when the last is nearly handed on, so the longest-first queue balances
// itself.
template <class S>
__device__ __forceinline__ void schedule_steps(const GemmArguments& gemm, Rings<S>& rings) {
  const Schedule& schedule = gemm.schedule;
  const int items = schedule.tiles * gemm.column_blocks;
  const int worker = blockIdx.x / S::kCluster, workers = gridDim.x / S::kCluster;
  RingCursor<kStepSlots> cursor;
  for (int item = worker, round = 1; item < items; ++round) {
    const int2 entry = schedule.queue[item / gemm.column_blocks];
    const int64_t first = int64_t{entry.x} * schedule.max_steps;
    uint32_t lane_word = 0;
    for (int step = 0; step < entry.y; ++step, cursor.advance()) {
      if (step % 32 == 0 && step + lane_id() < entry.y) lane_word = schedule.steps[first + step + lane_id()];
      const uint32_t word = __shfl_sync(kFullWarp, lane_word, step % 32);
      if (lane_id() != 0) continue;
      const uint32_t groups = step_groups(word) >> block_rank<S>() * S::kGroups & ((1 << S::kGroups) - 1);
      rings.step_empty[cursor.slot].wait(cursor.parity ^ 1);
      rings.steps[cursor.slot] = {groups << 16 | step_tap(word), entry.x, item % gemm.column_blocks, entry.y};
      rings.step_full[cursor.slot].arrive_expecting(sizeof(rings.sources[0]));
      bulk_copy(shared_address(rings.sources[cursor.slot]),
                schedule.sources + ((first + step) * S::kCluster + block_rank<S>()) * S::kRows,
                sizeof(rings.sources[0]), rings.step_full[cursor.slot]);
    }
    if constexpr (S::kCluster > 1) {
      item = snake_position(round, worker, workers);
    } else {
      // Each item draws one ticket, so the last draw wraps the counter to zero for the next launch.
      if (lane_id() == 0) item = workers + atomicInc(schedule.ticket, items - 1);
      item = __shfl_sync(kFullWarp, item, 0);
    }
  }
  if (lane_id() != 0) return;
  rings.step_empty[cursor.slot].wait(cursor.parity ^ 1);
  rings.steps[cursor.slot] = {};
  rings.step_full[cursor.slot].arrive();
}

// One thread.
template <class S>
__device__ __forceinline__ void load_weights(const GemmArguments& gemm, Rings<S>& rings, uint32_t stages) {
  RingCursor<S::kStages> stage;
  for (RingCursor<kStepSlots> step;; step.advance()) {
    rings.step_full[step.slot].wait(step.parity);
    const StepInfo info = rings.steps[step.slot];
    rings.step_empty[step.slot].arrive();
    const char* weights = gemm.weights + (int64_t{info.column_block} * gemm.taps + step_tap(info.word)) *
                                             gemm.panels * S::kWeightPanelBytes;
    for (int panel = 0; panel < gemm.panels;
         panel += S::kPanels, weights += S::kWeightsBytes, stage.advance()) {
      Barrier& full = rings.stage_full[stage.slot];
      rings.stage_empty[stage.slot].wait(stage.parity ^ 1);
      rings.stages[stage.slot] = info;
      if (info.tile_steps == 0) return full.arrive();
      full.arrive_expecting(S::kWeightsBytes);
      shared_bulk_copy<S::kCluster>(stages + stage.slot * S::kStageBytes + S::kRowsBytes, weights,
                                    S::kWeightsBytes, full);
    }
  }
}

// Adjacent lanes copy a row's adjacent chunks.
template <class S>
__device__ __forceinline__ void gather_rows(const GemmArguments& gemm, Rings<S>& rings, uint32_t stages) {
  constexpr int kChunks = S::kPanelBytes / 16, kRowsPerPass = S::kGatherers / kChunks,
                kPasses = kGroupRows / kRowsPerPass;
  const int lane_row = threadIdx.x % S::kGatherers / kChunks, chunk = threadIdx.x % kChunks;
  const uint32_t lane_target =
      stages + lane_row * S::kPanelBytes + swizzled_chunk(S::kPanelBytes, lane_row, chunk) * 16;
  RingCursor<S::kStages> stage;
  for (RingCursor<kStepSlots> step;; step.advance()) {
    rings.step_full[step.slot].wait(step.parity);
    const StepInfo info = rings.steps[step.slot];
    int sources[S::kGroups * kPasses];
#pragma unroll
    for (int i = 0; i < S::kGroups * kPasses; ++i)
      sources[i] = rings.sources[step.slot][i * kRowsPerPass + lane_row];
    rings.step_empty[step.slot].arrive();
    for (int first_panel = 0; first_panel < gemm.panels; first_panel += S::kPanels, stage.advance()) {
      rings.stage_empty[stage.slot].wait(stage.parity ^ 1);
      if (info.tile_steps == 0) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        return rings.stage_full[stage.slot].arrive();
      }
      const int offset = first_panel * S::kPanelBytes + chunk * 16;
#pragma unroll
      for (int group = 0; group < S::kGroups; ++group) {
        if ((step_groups(info.word) >> group & 1) == 0) continue;
#pragma unroll
        for (int pass = 0; pass < kPasses; ++pass) {
          int& source = sources[group * kPasses + pass];
          asm volatile("" : "+r"(source));  // else every row's address is kept, and they spill
          const char* row = gemm.features + offset + int64_t{source} * gemm.row_bytes;
#pragma unroll
          for (int panel = 0; panel < S::kPanels; ++panel) {
            copy_or_zero(lane_target + stage.slot * S::kStageBytes +
                             (group * S::kPanels + panel) * S::kGroupPanelBytes +
                             pass * kRowsPerPass * S::kPanelBytes,
                         row + panel * S::kPanelBytes,
                         source >= 0 && offset + panel * S::kPanelBytes < gemm.row_bytes);
          }
        }
      }
      rings.stage_full[stage.slot].arrive_after_copies();
    }
  }
}

template <class T, class S>
__device__ __forceinline__ void multiply_group(float (&sums)[S::kColumns / 2], uint32_t stage, int group) {
  const uint64_t a = matrix_descriptor<S::kPanelBytes>(stage + group * S::kPanels * S::kGroupPanelBytes);
  const uint64_t b = matrix_descriptor<S::kPanelBytes>(stage + S::kRowsBytes);
  pin(sums);
  begin_wgmmas();
#pragma unroll
  for (int panel = 0; panel < S::kPanels; ++panel) {
#pragma unroll
    for (int byte = 0; byte < S::kPanelBytes; byte += 32) {
      wgmma<T>(sums, advanced(a, panel * S::kGroupPanelBytes + byte),
               advanced(b, panel * S::kWeightPanelBytes + byte));
    }
  }
  // The other warpgroup keeps the tensor cores busy meanwhile, and the stage is free the sooner.
  finish_wgmmas();
  pin(sums);
}

// Warpgroup w takes the tile's groups w and w + 2.
template <class T, class S>
__device__ __forceinline__ void multiply_tiles(const GemmArguments& gemm, Rings<S>& rings, uint32_t stages,
                                               int warp) {
  const int stages_per_step = gemm.panels / S::kPanels;
  for (RingCursor<S::kStages> stage;;) {
    rings.stage_full[stage.slot].wait(stage.parity);
    const StepInfo head = rings.stages[stage.slot];
    const int tile_stages = __shfl_sync(kFullWarp, head.tile_steps, 0) * stages_per_step;
    if (tile_stages == 0) return;
    const int32_t* lane_targets = gemm.schedule.targets +
                                  (int64_t{head.tile} * S::kCluster + block_rank<S>()) * S::kRows +
                                  warp * 16 + lane_id() / 4;
    int2 targets[S::kGroupsPerWarpgroup];
#pragma unroll
    for (int i = 0; i < S::kGroupsPerWarpgroup; ++i)
      targets[i] = {lane_targets[i * 2 * kGroupRows], lane_targets[i * 2 * kGroupRows + 8]};

    float sums[S::kGroupsPerWarpgroup][S::kColumns / 2] = {};
    for (int index = 0; index < tile_stages; ++index, stage.advance()) {
      rings.stage_full[stage.slot].wait(stage.parity);
      const uint32_t groups = __shfl_sync(kFullWarp, step_groups(rings.stages[stage.slot].word), 0);
      fence_async_proxy();
#pragma unroll
      for (int i = 0; i < S::kGroupsPerWarpgroup; ++i) {
        const int group = 2 * i + warp / 4;
        if ((groups >> group & 1) != 0)
          multiply_group<T, S>(sums[i], stages + stage.slot * S::kStageBytes, group);
      }
      if constexpr (S::kCluster > 1) {
        if (lane_id() < S::kCluster) rings.stage_empty[stage.slot].arrive_in(lane_id());
      } else {
        if (lane_id() == 0) rings.stage_empty[stage.slot].arrive();
      }
    }
    store_sums<T>(gemm.target, sums, targets, head.column_block * S::kColumns);
  }
}
#endif

template <class T, class S>
__global__ __launch_bounds__(S::kThreads,
                             S::kOccupancy) void streamed_gemm(const __grid_constant__ GemmArguments gemm) {
#if LB_HOPPER
  constexpr int kSchedulerWarp = 8 + S::kGatherers / 32;
  __shared__ Rings<S> rings;
  const uint32_t stages = aligned_shared_base();
  if (threadIdx.x == 0) rings.init();
  fence_async_proxy();
  sync_cluster<S::kCluster>();
  await_previous_kernel();
  const int warp = warp_id();
  if (warp < 8) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(S::kMultiplierRegisters));
    multiply_tiles<T>(gemm, rings, stages, warp);
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(S::kLoaderRegisters));
    if (warp < kSchedulerWarp) {
      gather_rows(gemm, rings, stages);
    } else if (warp == kSchedulerWarp) {
      schedule_steps(gemm, rings);
    } else if (warp == kSchedulerWarp + 1 && lane_id() == 0) {
      load_weights(gemm, rings, stages);
    }
  }
  // The other block may still arrive on this one's barriers.
  if constexpr (S::kCluster > 1) sync_cluster<S::kCluster>();
#endif
}

template <class T, class S>
void launch_gemm(const GemmArguments& gemm, cudaStream_t stream) {
  const int workers =
      min(gemm.schedule.tiles * gemm.column_blocks, multiprocessor_count() * S::kOccupancy / S::kCluster);
  const Grid grid{workers * S::kCluster, S::kThreads, S::kStages * S::kStageBytes + kSwizzleAlignment,
                  S::kCluster};
  launch_early(streamed_gemm<T, S>, grid, stream, gemm);
}

template <class S, class... Types>
void add_shape(std::vector<GemmKernel>& list) {
  const std::string name = shape_name("wgmma", S::kRows, S::kColumns) + (S::kOccupancy > 1 ? "twin" : "") +
                           (S::kCluster > 1 ? "pair" : "");
  (list.push_back({name,
                   Engine::streamed,
                   kScalarOf<Types>,
                   S::kRows * S::kCluster,
                   {S::kColumns, S::kPanelBytes, S::kPanels, true},
                   launch_gemm<Types, S>}),
   ...);
}

}  // namespace lb::kernels::streamed
