#include "kernels/conv/implicit/streamed_load.cuh"

namespace latticebench::kernels {
namespace streamed {

// Warpgroup w takes the tile's groups w and w + 2. It holds a stage until the next one's multiplies are
// queued, so that the tensor cores never run dry.
template <class T, class S>
class Multiplier {
 public:
  __device__ Multiplier(Rings<S>& rings, uint32_t stages, int warpgroup)
      : rings_(rings),
        rows_(matrix_descriptor<S::kPanelBytes>(stages + warpgroup * kGroupBytes)),
        weights_(matrix_descriptor<S::kPanelBytes>(stages + S::kRowsBytes)) {}

  __device__ Batch next_batch() const {
    rings_.stage_full[stage_.slot].wait(stage_.parity);
    return rings_.stage_batches[stage_.slot];
  }

  // Bits 0 and 2 of `groups` are this warpgroup's.
  __device__ void multiply_stage(float (&sums)[S::kGroupsPerWarpgroup][S::kColumns / 2], uint32_t groups) {
    rings_.stage_full[stage_.slot].wait(stage_.parity);
    fence_async_proxy();
    if ((groups & 1) != 0) multiply_group(sums[0], 0);
    if constexpr (S::kGroupsPerWarpgroup == 2) {
      if ((groups & 4) != 0) multiply_group(sums[1], 2 * kGroupBytes);
    }
    if ((groups & 5) == 0) finish();
    held_slot_ = stage_.slot;
    if ((groups & 5) == 0) release();
    stage_.advance();
  }

  __device__ void finish() {
    await_wgmmas<0>();
    release();
  }

 private:
  static constexpr int kGroupBytes = S::kPanels * S::kGroupPanelBytes;

  __device__ void multiply_group(float (&sums)[S::kColumns / 2], int group_offset) {
    const uint64_t a = advanced(rows_, stage_.slot * S::kStageBytes);
    const uint64_t b = advanced(weights_, stage_.slot * S::kStageBytes);
    begin_wgmmas();
#pragma unroll
    for (int panel = 0; panel < S::kPanels; ++panel) {
#pragma unroll
      for (int byte = 0; byte < S::kPanelBytes; byte += 32) {
        wgmma<T>(sums, advanced(a, group_offset + panel * S::kGroupPanelBytes + byte),
                 advanced(b, panel * S::kWeightPanelBytes + byte));
      }
    }
    commit_wgmmas();
    await_wgmmas<1>();
    release();
  }

  __device__ void release() {
    if (held_slot_ >= 0) rings_.stage_empty[held_slot_].arrive();
    held_slot_ = -1;
  }

  Rings<S>& rings_;
  uint64_t rows_, weights_;
  RingCursor<S::kStages> stage_;
  int held_slot_ = -1;
};

template <class T, class S>
__device__ __forceinline__ void multiply_tiles(const GemmArguments& gemm, Rings<S>& rings, uint32_t stages,
                                               int warp) {
  const int place = warp % 4 * 16 + lane_id() / 4;
  const int32_t* const group_targets = gemm.schedule.targets + warp / 4 * kGroupRows;
  Multiplier<T, S> multiplier(rings, stages, warp / 4);
  for (Batch batch = multiplier.next_batch(); warp_uniform(batch.groups) != 0;
       batch = multiplier.next_batch()) {
    int2 targets[S::kGroupsPerWarpgroup];
    float sums[S::kGroupsPerWarpgroup][S::kColumns / 2] = {};
#pragma unroll
    for (int i = 0; i < S::kGroupsPerWarpgroup; ++i) {
      const int32_t* const rows = group_targets + int64_t{batch.tile} * S::kRows + i * 2 * kGroupRows;
      targets[i] = {rows[S::row_staged_at(place)], rows[S::row_staged_at(place + 8)]};
      pin(sums[i]);
    }
    for (;; batch = multiplier.next_batch()) {
      const bool ends_tile = warp_uniform(batch.ends_tile) != 0;
      for (uint32_t groups = warp_uniform(batch.groups); groups != 1; groups >>= kGroupBits) {
#pragma unroll 1
        for (int panel = 0; panel < gemm.panels; panel += S::kPanels)
          multiplier.multiply_stage(sums, groups >> warp / 4);
      }
      if (ends_tile) break;
    }
    multiplier.finish();
#pragma unroll
    for (int i = 0; i < S::kGroupsPerWarpgroup; ++i) {
      pin(sums[i]);
      targets[i] = {opaque(targets[i].x), opaque(targets[i].y)};
    }
    store_sums<T>(gemm.target, sums, targets, batch.column_block * S::kColumns);
  }
}

template <class T, class S>
__global__ __launch_bounds__(S::kThreads,
                             S::kOccupancy) void streamed_gemm(const __grid_constant__ GemmArguments gemm) {
#if LB_HOPPER
  constexpr int kSchedulerWarp = 8 + S::kGatherers / 32;
  const uint32_t stages = warp_uniform(aligned_shared_base());
  Rings<S>& rings = *static_cast<Rings<S>*>(__cvta_shared_to_generic(stages + S::kStages * S::kStageBytes));
  if (threadIdx.x == 0) rings.init();
  fence_async_proxy();
  __syncthreads();
  const int warp = warp_id();
  if (warp < 8) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(S::kMultiplierRegisters));
    await_previous_kernel();
    multiply_tiles<T>(gemm, rings, stages, warp);
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(S::kLoaderRegisters));
    if (warp < kSchedulerWarp) {
      await_previous_kernel();
      gather_rows(gemm, rings, stages);
    } else if (warp == kSchedulerWarp) {
      schedule_batches(gemm, rings);
    } else if (warp == kSchedulerWarp + 1) {
      if (lane_id() == 0) prefetch_weights(gemm, gemm.panels * S::kWeightPanelBytes);
      await_previous_kernel();
      if (lane_id() == 0) load_weights(gemm, rings, stages);
    }
  }
#else
  __trap();
#endif
}

template <class T, class S>
void launch_gemm(const GemmArguments& gemm, cudaStream_t stream) {
  constexpr size_t kSharedBytes = kSwizzleAlignment + S::kStages * S::kStageBytes + sizeof(Rings<S>);
  static_assert((kSharedBytes + 1024) * S::kOccupancy <= 228 * 1024);
  const int blocks = min(gemm.schedule.tiles * gemm.column_blocks, multiprocessor_count() * S::kOccupancy);
  launch_early(streamed_gemm<T, S>, {blocks, S::kThreads, kSharedBytes}, stream, gemm);
}

template <class S, class... Types>
void add_shape(std::vector<GemmKernel>& list, const KernelCost& cost) {
  const std::string name = shape_name("wgmma", S::kRows, S::kColumns) + (S::kPanels == 3 ? "k96" : "") +
                           (S::kOccupancy > 1 ? "twin" : "");
  const WeightTiling tiling{S::kColumns, S::kPanelBytes, S::kPanels, true};
  (list.push_back({name, Engine::streamed, kDtypeOf<Types>, S::kRows, tiling, cost, launch_gemm<Types, S>}),
   ...);
}

}  // namespace streamed

void add_streamed_kernels(std::vector<GemmKernel>& list) {
  using streamed::add_shape;
  using streamed::Shape;
  using Half = __half;
  using Brain = __nv_bfloat16;
  using Byte = __nv_fp8_e4m3;
  add_shape<Shape<128, 32, 64, 1, 8, 2>, Half, Brain>(list, {1.4, 0.154, 0.288, 0.31});
  add_shape<Shape<128, 64, 128, 1, 4, 2>, Half, Brain>(list, {1.1, 0.289, 0.360, 0.71});
  add_shape<Shape<128, 64, 128, 1, 9>, Half, Brain, Tf32, Byte>(list, {1.3, 0.297, 0.288, 0.84});
  add_shape<Shape<256, 64, 128, 1, 5>, Half, Brain>(list, {1.6, 0.519, 0.431, 1.31});
  add_shape<Shape<128, 96, 64, 3, 5>, Half, Brain>(list, {1.0, 0.534, 0.400, 1.13});
  add_shape<Shape<256, 96, 64, 3, 3>, Half, Brain>(list, {1.0, 1.104, 0.804, 1.73});
  add_shape<Shape<128, 96, 128, 1, 7>, Half, Brain>(list, {1.0, 0.372, 0.290, 1.18});
  add_shape<Shape<128, 128, 128, 1, 6>, Half, Brain, Tf32, Byte>(list, {1.7, 0.415, 0.330, 1.24});
  add_shape<Shape<256, 128, 128, 1, 4>, Half, Brain>(list, {2.2, 0.790, 0.600, 2.57});
  add_shape<Shape<128, 256, 128, 1, 4>, Half, Brain, Tf32, Byte>(list, {1.8, 0.764, 0.600, 2.99});
}

}  // namespace latticebench::kernels
