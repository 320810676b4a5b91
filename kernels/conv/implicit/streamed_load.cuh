#pragma once

#include "kernels/conv/implicit/streamed_rings.cuh"

namespace latticebench::kernels::streamed {

// Deals out the items after each block's first, through a word of the workspace that starts with any value.
// A tag above the count marks the word as this launch's: each block installs it before its first draw, unless
// another has. Every item draws once, so the last draw follows all of that, and removes the tag.
class Tickets {
 public:
  __device__ Tickets(unsigned long long* word, unsigned items)
      : word_(word), items_(items), draws_(items > gridDim.x && items <= kCountMask) {
    if (draws_ && lane_id() == 0) seen_ = *static_cast<volatile unsigned long long*>(word);
  }

  // The whole warp calls this.
  __device__ int item_after(int item) {
    if (!draws_) return item + gridDim.x;
    if (lane_id() == 0) {
      if ((seen_ & ~kCountMask) != kTag) atomicCAS(word_, seen_, kTag);
      seen_ = atomicAdd(word_, 1);
      if ((seen_ & kCountMask) == items_ - 1) atomicExch(word_, 0);
    }
    return gridDim.x + warp_uniform<int>(seen_ & kCountMask);
  }

 private:
  // Its upper half is no row number, and as fp32, fp16 or bf16 holds NaNs that no arithmetic produces.
  static constexpr unsigned long long kTag = 0xFFD5'7FB3'A700'0000, kCountMask = 0xFF'FFFF;

  unsigned long long* word_;
  unsigned items_;
  bool draws_;  // else the blocks take turns
  unsigned long long seen_ = 0;
};

// One warp. It claims a tile only when it has room for it, so the longest-first queue balances itself.
template <class S>
__device__ __forceinline__ void schedule_batches(const GemmArguments& gemm, Rings<S>& rings) {
  const Schedule& schedule = gemm.schedule;
  const int items = schedule.tiles * gemm.column_blocks;
  const int stages_per_step = gemm.panels / S::kPanels;
  const int batch_steps = stages_per_step == 1 ? kMostBatchSteps : stages_per_step == 2 ? 2 : 1;
  Pipeline<kBatchSlots> batches(rings.batch_barriers);
  int position = blockIdx.x / gemm.column_blocks;
  prefetch_to_l2(schedule.queue + position);
  await_previous_kernel();
  Tickets tickets(gemm.tickets, items);
  for (int item = blockIdx.x; item < items; position = item / gemm.column_blocks) {
    const int2 entry = __ldcg(schedule.queue + position);
    const int column_block = item - position * gemm.column_blocks;
    const int64_t first = int64_t{entry.x} * schedule.max_steps;
    uint32_t word = 0;
    for (int step = 0; step < entry.y; step += batch_steps) {
      if (step % 32 == 0 && step + lane_id() < entry.y)
        word = __ldcg(schedule.steps + first + step + lane_id());
      const unsigned steps = min(batch_steps, entry.y - step), bytes = steps * S::kRows * sizeof(int32_t);
      Barrier& full = batches.full();
      if (lane_id() == 0) {
        full.arrive_expecting(bytes);
        bulk_copy(shared_address(rings.sources[batches.slot()]), schedule.sources + (first + step) * S::kRows,
                  bytes, full);
      }
      const unsigned place = lane_id() - step % 32;
      if (place < steps) rings.taps[batches.slot()][place] = step_tap(word);
      const uint32_t groups = warp_sum(place < steps ? step_groups(word) << kGroupBits * place : 0);
      if (lane_id() == 0) {
        rings.batches[batches.slot()] =
            Batch{groups | 1U << kGroupBits * steps, entry.x, column_block, step + batch_steps >= entry.y};
      }
      full.arrive();
      batches.advance();
      batches.await_empty();
    }
    item = tickets.item_after(item);
  }
  if (lane_id() == 0) {
    rings.batches[batches.slot()] = {};
    batches.full().arrive();
  }
  batches.full().arrive();
}

// One lane of a warp.
template <class S>
__device__ __forceinline__ void load_weights(const GemmArguments& gemm, Rings<S>& rings,
                                             uint32_t first_stage) {
  const uint32_t tap_bytes = gemm.panels * S::kWeightPanelBytes;
  if (lane_id() == 0) prefetch_weights(gemm, tap_bytes);
  await_previous_kernel();
  if (lane_id() != 0) return;
  Pipeline<S::kStages> stages(rings.stage_barriers);
  for (Pipeline<kBatchSlots> batches(rings.batch_barriers);; batches.advance()) {
    batches.await_full();
    const Batch batch = rings.batches[batches.slot()];
    stages.await_empty();
    rings.stage_batches[stages.slot()] = batch;
    if (batch.groups == 0) return stages.full().arrive();
    const int* tap = rings.taps[batches.slot()];
    for (uint32_t groups = batch.groups; groups != 1; groups >>= kGroupBits, ++tap) {
      const char* weights = row_address(gemm.weights, batch.column_block * gemm.taps + *tap, tap_bytes);
#pragma unroll 1
      for (uint32_t byte = 0; byte < tap_bytes; byte += S::kWeightsBytes, stages.advance()) {
        stages.await_empty();
        stages.full().arrive_expecting(S::kWeightsBytes);
        bulk_copy(first_stage + stages.slot() * S::kStageBytes + S::kRowsBytes, weights + byte,
                  S::kWeightsBytes, stages.full());
      }
    }
    batches.release();
  }
}

template <class S>
using LaneSources = Pack<int, S::kPasses>[S::kGroups];

// This thread's chunks of one stage, starting `offset` bytes into each row.
template <class S>
__device__ __forceinline__ void gather_stage(const GemmArguments& gemm, const LaneSources<S>& sources,
                                             uint32_t groups, int offset, uint32_t target) {
  const char* const features = opaque(gemm.features + offset);
  uint32_t bounds[S::kPanels];
#pragma unroll
  for (int panel = 0; panel < S::kPanels; ++panel)
    bounds[panel] = opaque(row_bound(gemm, offset + panel * S::kPanelBytes));
#pragma unroll
  for (int group = 0; group < S::kGroups; ++group) {
    if ((groups >> group & 1) == 0) continue;
#pragma unroll
    for (int pass = 0; pass < S::kPasses; ++pass) {
      const uint32_t source = sources[group].values[pass];
      const char* const row = row_address(features, source, gemm.row_bytes);
#pragma unroll
      for (int panel = 0; panel < S::kPanels; ++panel) {
        copy_or_zero(target + (group * S::kPanels + panel) * S::kGroupPanelBytes +
                         pass * S::kRowsPerPass * S::kPanelBytes,
                     row + panel * S::kPanelBytes, source < bounds[panel]);
      }
    }
  }
}

template <class S>
__device__ __forceinline__ void gather_rows(const GemmArguments& gemm, Rings<S>& rings,
                                            uint32_t first_stage) {
  const int lane_row = threadIdx.x % S::kGatherers / S::kChunks, chunk = threadIdx.x % S::kChunks;
  const uint32_t lane_target =
      opaque(first_stage + lane_row * S::kPanelBytes + swizzled_chunk(S::kPanelBytes, lane_row, chunk) * 16);
  const int end_offset = gemm.panels * S::kPanelBytes;
  await_previous_kernel();
  Pipeline<S::kStages> stages(rings.stage_barriers);
  for (Pipeline<kBatchSlots> batches(rings.batch_barriers);; batches.advance()) {
    batches.await_full();
    uint32_t groups = rings.batches[batches.slot()].groups;
    if (groups == 0) break;
    const auto* lists =
        reinterpret_cast<const Pack<int, S::kPasses>*>(rings.sources[batches.slot()]) + lane_row;
    for (; groups != 1; groups >>= kGroupBits, lists += S::kGroups * S::kRowsPerPass) {
      LaneSources<S> sources;
#pragma unroll
      for (int group = 0; group < S::kGroups; ++group) sources[group] = lists[group * S::kRowsPerPass];
#pragma unroll 1
      for (int offset = 0; offset < end_offset; offset += S::kPanels * S::kPanelBytes, stages.advance()) {
        stages.await_empty();
        gather_stage<S>(gemm, sources, groups, offset + chunk * 16,
                        lane_target + stages.slot() * S::kStageBytes);
        stages.full().arrive_after_copies();
      }
    }
    batches.release();
  }
  stages.await_empty();
  stages.full().arrive();
  asm volatile("cp.async.wait_all;" ::: "memory");
}

}  // namespace latticebench::kernels::streamed
