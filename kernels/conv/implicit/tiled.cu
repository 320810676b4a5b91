#include "kernels/common/mma.cuh"
#include "kernels/conv/implicit/tile.cuh"

// For many channels before Hopper. Eight warps, four down and two across, share a tile of 128 rows.
namespace latticebench::kernels {
namespace {

constexpr int kTileRows = 128, kThreads = 256, kPanelBytes = 64;
constexpr int kStages = 3;  // fits the 64 KB of sm_75
constexpr int kRowsBytes = kTileRows * kPanelBytes;

__host__ __device__ constexpr int stage_bytes(int columns) { return kRowsBytes + columns * kPanelBytes; }

__device__ __forceinline__ int panel_offset(int row, int chunk) {
  return row * kPanelBytes + swizzled_chunk(kPanelBytes, row, chunk) * 16;
}

// Walks a tile's steps and their panels, copying one stage at a call. A thread copies a chunk of one row in
// each group.
template <int kColumns>
class StageLoader {
 public:
  __device__ StageLoader(const GemmArguments& gemm, int2 entry, int column_block)
      : gemm_(gemm),
        entry_(entry),
        column_block_(column_block),
        current_(read_step(0)),
        next_(read_step(1)) {}

  // Returns the groups that have the stage's tap.
  __device__ uint32_t copy_stage(uint32_t stage) {
    if (step_ >= entry_.y) return 0;
    const uint32_t groups = step_groups(current_.word);
    const int offset = panel_ * kPanelBytes + threadIdx.x % 4 * 16;
#pragma unroll
    for (int group = 0; group < 2; ++group) {
      if ((groups >> group & 1) == 0) continue;
      const int source = current_.sources[group];
      copy_or_zero(stage + panel_offset(group * kGroupRows + threadIdx.x / 4, threadIdx.x % 4),
                   gemm_.features + offset + int64_t{source} * gemm_.row_bytes,
                   source >= 0 && offset < gemm_.row_bytes);
    }
    const int64_t tile =
        (int64_t{column_block_} * gemm_.taps + step_tap(current_.word)) * gemm_.panels + panel_;
#pragma unroll
    for (int first = 0; first < kColumns * kPanelBytes; first += kThreads * 16) {
      const int byte = first + threadIdx.x * 16;
      copy_or_zero(stage + kRowsBytes + byte, gemm_.weights + tile * kColumns * kPanelBytes + byte, true);
    }
    if (++panel_ == gemm_.panels) {
      panel_ = 0;
      current_ = next_;
      next_ = read_step(++step_ + 1);
    }
    return groups;
  }

 private:
  struct Step {
    uint32_t word;
    int sources[2];
  };

  __device__ Step read_step(int step) const {
    const int64_t at = int64_t{entry_.x} * gemm_.schedule.max_steps + min(step, entry_.y - 1);
    const int32_t* sources = gemm_.schedule.sources + at * kTileRows + threadIdx.x / 4;
    return {gemm_.schedule.steps[at], {sources[0], sources[kGroupRows]}};
  }

  const GemmArguments& gemm_;
  int2 entry_;
  int column_block_;
  Step current_, next_;
  int step_ = 0, panel_ = 0;
};

template <class T, int kSums>
__device__ __forceinline__ void multiply_stage(float (&sums)[2][kSums], uint32_t stage, int first_row,
                                               int first_column) {
  uint32_t a[2][2][4];
#pragma unroll
  for (int slab = 0; slab < 2; ++slab) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      load_matrices<false>(a[slab][half], stage + panel_offset(first_row + slab * 16 + lane_id() % 16,
                                                               half * 2 + lane_id() / 16));
    }
  }
#pragma unroll
  for (int block = 0; block < kSums / 4; ++block) {
    uint32_t b[4];
    load_matrices<false>(
        b, stage + kRowsBytes + panel_offset(first_column + block * 8 + lane_id() % 8, lane_id() / 8));
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int slab = 0; slab < 2; ++slab) {
        const auto& rows = a[slab][half];
        mma<T>(fragment(sums[slab], block), rows[0], rows[1], rows[2], rows[3], b[2 * half], b[2 * half + 1]);
      }
    }
  }
}

template <class T, int kColumns>
__global__ __launch_bounds__(kThreads, 2) void tiled_gemm(const __grid_constant__ GemmArguments gemm) {
  extern __shared__ __align__(128) uint4 tiled_stages[];
  const auto stage_at = [&](int index) {
    return shared_address(tiled_stages) + index % kStages * stage_bytes(kColumns);
  };
  await_previous_kernel();
  const int2 entry = gemm.schedule.queue[blockIdx.x / gemm.column_blocks];
  const int column_block = blockIdx.x % gemm.column_blocks;
  // Each group has a warp on every scheduler, so that skipping one frees all four.
  const int warp = warp_id();
  const int first_row = warp / 2 * 32, first_column = warp % 2 * kColumns / 2;

  StageLoader<kColumns> loader(gemm, entry, column_block);
  uint32_t queued_groups = 0;  // two bits a stage in flight
  for (int index = 0; index < kStages - 1; ++index) {
    queued_groups |= loader.copy_stage(stage_at(index)) << 2 * index;
    commit_copies();
  }
  float sums[2][kColumns / 4] = {};
  for (int index = 0; index < entry.y * gemm.panels; ++index, queued_groups >>= 2) {
    await_copies<kStages - 2>();
    __syncthreads();
    queued_groups |= loader.copy_stage(stage_at(index + kStages - 1)) << 2 * (kStages - 1);
    commit_copies();
    if ((queued_groups >> first_row / kGroupRows & 1) != 0)
      multiply_stage<T>(sums, stage_at(index), first_row, first_column);
  }
  const int32_t* targets = gemm.schedule.targets + int64_t{entry.x} * kTileRows + first_row + lane_id() / 4;
  const int2 rows[2] = {{targets[0], targets[8]}, {targets[16], targets[24]}};
  store_sums<T>(gemm.target, sums, rows, column_block * kColumns + first_column);
}

template <class T, int kColumns>
void launch_tiled_gemm(const GemmArguments& gemm, cudaStream_t stream) {
  launch_early(tiled_gemm<T, kColumns>,
               {gemm.schedule.tiles * gemm.column_blocks, kThreads, kStages * stage_bytes(kColumns)}, stream,
               gemm);
}

template <int kColumns, class... MoreTypes>
void add_columns(std::vector<GemmKernel>& list) {
  const WeightTiling tiling{kColumns, kPanelBytes, 1, /*swizzled=*/true};
  for_types<MoreTypes...>([&](auto type, Dtype dtype) {
    list.push_back({shape_name("mma", kTileRows, kColumns), Engine::tiled, dtype, kTileRows, tiling,
                    launch_tiled_gemm<decltype(type), kColumns>});
  });
}

}  // namespace

void add_tiled_kernels(std::vector<GemmKernel>& list) {
  add_columns<64, Tf32>(list);
  add_columns<128, Tf32, __nv_fp8_e4m3>(list);
}

}  // namespace latticebench::kernels
