#include "kernels/conv/implicit/streamed_load.cuh"
#include "kernels/conv/implicit/streamed_thirds.cuh"

namespace latticebench::kernels {
namespace streamed {

// Warpgroup w takes the tile's groups w and w + 2. It holds a stage until the next one's multiplies are
// queued, so that the tensor cores never run dry.
template <class T, class S>
class Multiplier {
 public:
  __device__ Multiplier(Rings<S>& rings, uint32_t first_stage, int warpgroup)
      : rings_(rings),
        stages_(rings.stage_barriers),
        rows_(matrix_descriptor<S::kPanelBytes>(first_stage + warpgroup * kGroupBytes)),
        weights_(matrix_descriptor<S::kPanelBytes>(first_stage + S::kRowsBytes)) {}

  __device__ Batch next_batch() const {
    stages_.await_full();
    return rings_.stage_batches[stages_.slot()];
  }

  // Bits 0 and 2 of `groups` are this warpgroup's.
  __device__ void multiply_stage(float (&sums)[S::kGroupsPerWarpgroup][S::kColumns / 2], uint32_t groups) {
    stages_.await_full();
    fence_async_proxy();
    if ((groups & 1) != 0) multiply_group(sums[0], 0);
    if constexpr (S::kGroupsPerWarpgroup == 2) {
      if ((groups & 4) != 0) multiply_group(sums[1], 2 * kGroupBytes);
    }
    if ((groups & 5) == 0) finish();
    held_slot_ = stages_.slot();
    if ((groups & 5) == 0) release();
    stages_.advance();
  }

  __device__ void finish() {
    await_wgmmas<0>();
    release();
  }

 private:
  static constexpr int kGroupBytes = S::kPanels * S::kGroupPanelBytes;

  __device__ void multiply_group(float (&sums)[S::kColumns / 2], int group_offset) {
    const uint64_t a = advanced(rows_, stages_.slot() * S::kStageBytes);
    const uint64_t b = advanced(weights_, stages_.slot() * S::kStageBytes);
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
    if (held_slot_ >= 0) stages_.release(held_slot_);
    held_slot_ = -1;
  }

  Rings<S>& rings_;
  Pipeline<S::kStages> stages_;
  uint64_t rows_, weights_;
  int held_slot_ = -1;
};

template <class T, class S>
__device__ __forceinline__ void multiply_tiles(const GemmArguments& gemm, Rings<S>& rings,
                                               uint32_t first_stage, int warp) {
  const int place = warp % 4 * 16 + lane_id() / 4;
  const int32_t* const group_targets = gemm.schedule.targets + warp / 4 * kGroupRows;
  await_previous_kernel();
  std::conditional_t<S::kInThirds, ThirdsMultiplier<S>, Multiplier<T, S>> multiplier(rings, first_stage,
                                                                                     warp / 4);
  for (Batch batch = multiplier.next_batch(); warp_uniform(batch.groups) != 0;
       batch = multiplier.next_batch()) {
    int2 targets[S::kGroupsPerWarpgroup];
    float sums[S::kGroupsPerWarpgroup][S::kColumns / 2] = {};
#pragma unroll
    for (int i = 0; i < S::kGroupsPerWarpgroup; ++i) {
      const int32_t* const rows = group_targets + int64_t{batch.tile} * S::kRows + i * 2 * kGroupRows;
      targets[i] = {rows[S::row_staged_at(place)], rows[S::row_staged_at(place + 8)]};
      fence_sums(sums[i]);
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
      fence_sums(sums[i]);
      targets[i] = {opaque(targets[i].x), opaque(targets[i].y)};
    }
    const int first_channel = batch.column_block * S::kColumns;
    if constexpr (S::kInThirds) {
#pragma unroll
      for (int i = 0; i < S::kGroupsPerWarpgroup; ++i) {
        const int group = (warp / 4 + 2 * i) * kGroupRows;
        store_lifted_sums(gemm, sums[i], targets[i], batch.tile,
                          {group + S::row_staged_at(place), group + S::row_staged_at(place + 8)},
                          first_channel);
      }
    } else {
      store_sums<T>(gemm.target, sums, targets, first_channel);
    }
  }
}

template <class T, class S>
__global__ __launch_bounds__(S::kThreads,
                             S::kOccupancy) void streamed_gemm(const __grid_constant__ GemmArguments gemm) {
#if LB_HOPPER
  const uint32_t first_stage = warp_uniform(aligned_shared_base());
  Rings<S>& rings = shared_object<Rings<S>>(first_stage + S::kStages * S::kStageBytes);
  if (threadIdx.x == 0) rings.init();
  fence_async_proxy();
  __syncthreads();
  // Each role awaits the previous kernel itself, after its set-up.
  const int warp = warp_id();
  if (S::is_multiplier(warp)) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(S::kMultiplierRegisters));
    multiply_tiles<T>(gemm, rings, first_stage, warp);
  } else {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(S::kLoaderRegisters));
    if (S::is_gatherer(warp)) return gather_rows(gemm, rings, first_stage);
    if (S::is_scheduler(warp)) return schedule_batches(gemm, rings);
    if (S::is_weight_loader(warp)) return load_weights(gemm, rings, first_stage);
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

template <class Config, class... MoreTypes>
void add_config(std::vector<GemmKernel>& list) {
  using S = Shape<Config>;
  const std::string name = shape_name("wgmma", S::kRows, S::kColumns) + (S::kPanels == 3 ? "k96" : "") +
                           (S::kOccupancy > 1 ? "twin" : "");
  const WeightTiling tiling{S::kColumns, S::kPanelBytes, S::kPanels, /*swizzled=*/true,
                            /*dealt_words=*/S::kInThirds};
  const auto add = [&](auto type, Dtype dtype) {
    list.push_back({name, Engine::streamed, dtype, S::kRows, tiling, launch_gemm<decltype(type), S>});
  };
  if constexpr (S::kInThirds) {
    add(float{}, Dtype::fp32);
  } else {
    for_types<MoreTypes...>(add);
  }
}

// A stage holds kPanels panels of kPanelBytes of each row. kOccupancy blocks share a multiprocessor.
// clang-format off
struct Usual { static constexpr int kRows = 128, kPanelBytes = 128, kPanels = 1, kOccupancy = 1, kInThirds = false; };
struct Depth96 : Usual { static constexpr int kColumns = 96, kPanelBytes = 64, kPanels = 3; };
struct Tile128x32Paired : Usual { static constexpr int kColumns = 32, kPanelBytes = 64, kStages = 8, kOccupancy = 2; };
struct Tile128x64Paired : Usual { static constexpr int kColumns = 64, kStages = 4, kOccupancy = 2; };
struct Tile128x64 : Usual { static constexpr int kColumns = 64, kStages = 9; };
struct Tile256x64 : Usual { static constexpr int kRows = 256, kColumns = 64, kStages = 5; };
struct Tile128x96Depth96 : Depth96 { static constexpr int kStages = 5; };
struct Tile256x96Depth96 : Depth96 { static constexpr int kRows = 256, kStages = 3; };
struct Tile128x96 : Usual { static constexpr int kColumns = 96, kStages = 7; };
struct Tile128x128 : Usual { static constexpr int kColumns = 128, kStages = 6; };
struct Tile256x128 : Usual { static constexpr int kRows = 256, kColumns = 128, kStages = 4; };
struct Tile128x256 : Usual { static constexpr int kColumns = 256, kStages = 4; };
struct Fp32 : Usual { static constexpr int kInThirds = true; };
struct Fp32Tile128x32Paired : Fp32 { static constexpr int kColumns = 32, kStages = 4, kOccupancy = 2; };
struct Fp32Tile128x64 : Fp32 { static constexpr int kColumns = 64, kStages = 7; };
struct Fp32Tile256x64 : Fp32 { static constexpr int kRows = 256, kColumns = 64, kStages = 4; };
struct Fp32Tile128x96 : Fp32 { static constexpr int kColumns = 96, kStages = 6; };
struct Fp32Tile128x128 : Fp32 { static constexpr int kColumns = 128, kStages = 5; };
// clang-format on

}  // namespace streamed

void add_streamed_kernels(std::vector<GemmKernel>& list) {
  using namespace streamed;
  add_config<Tile128x32Paired>(list);
  add_config<Tile128x64Paired>(list);
  add_config<Tile128x64, Tf32, __nv_fp8_e4m3>(list);
  add_config<Tile256x64>(list);
  add_config<Tile128x96Depth96>(list);
  add_config<Tile256x96Depth96>(list);
  add_config<Tile128x96>(list);
  add_config<Tile128x128, Tf32, __nv_fp8_e4m3>(list);
  add_config<Tile256x128>(list);
  add_config<Tile128x256, Tf32, __nv_fp8_e4m3>(list);
  add_config<Fp32Tile128x32Paired>(list);
  add_config<Fp32Tile128x64>(list);
  add_config<Fp32Tile256x64>(list);
  add_config<Fp32Tile128x96>(list);
  add_config<Fp32Tile128x128>(list);
}

}  // namespace latticebench::kernels
