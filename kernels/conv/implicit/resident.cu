#include "kernels/common/barrier.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/conv/implicit/tile.cuh"

// Up to 64 channels an implicit GEMM is bound by L2, and a third of its traffic is weights. Here a block
// loads all taps' weights once, and each warpgroup then works through tiles of 64 rows on its own, with no
// barrier. Fragment rows g and g + 8 are tile rows 2g and 2g + 1 of the warp's 16.
namespace lb::kernels {
namespace {

template <int kBytesPerRow, int kColumnsPerBlock, int kWarpgroupsPerBlock, int kStepsInFlight,
          int kClusterBlocks>
struct ResidentShape {
  static constexpr int kRowBytes = kBytesPerRow, kColumns = kColumnsPerBlock,
                       kWarpgroups = kWarpgroupsPerBlock;
  static constexpr int kDepth = kStepsInFlight, kCluster = kClusterBlocks;
  static constexpr int kTapBytes = kColumns * kRowBytes;
};

#if LB_HOPPER
// A warpgroup's way through its tiles, kDepth steps at a time, with their indices loaded a batch ahead.
template <int kDepth>
class BatchWalk {
 public:
  __device__ BatchWalk(const Schedule& schedule, int worker, int workers)
      : schedule_(schedule),
        worker_(worker),
        workers_(workers),
        entry_(entry_of(0)),
        next_entry_(entry_of(1)) {
    load();
  }

  __device__ int steps_left() const { return entry_.y - step_; }
  __device__ int2 targets() const { return lane_rows(schedule_.targets, entry_.x); }

  __device__ void advance() {
    step_ += kDepth;
    if (step_ >= entry_.y) {
      step_ = 0;
      entry_ = next_entry_;
      next_entry_ = entry_of(++round_ + 1);
    }
    load();
  }

  uint32_t lane_word;  // lane i has step i's
  int2 sources[kDepth];

 private:
  __device__ int2 entry_of(int round) const {
    const int position = snake_position(round, worker_, workers_);
    return position < schedule_.tiles ? schedule_.queue[position] : int2{};
  }

  __device__ static int2 lane_rows(const int32_t* lists, int64_t list) {
    return reinterpret_cast<const int2*>(lists + list * kGroupRows)[threadIdx.x % kWarpgroup / 4];
  }

  __device__ void load() {
    const int64_t at = int64_t{entry_.x} * schedule_.max_steps + step_;
    lane_word = lane_id() < min(steps_left(), kDepth) ? schedule_.steps[at + lane_id()] : 0;
#pragma unroll
    for (int i = 0; i < kDepth; ++i)
      sources[i] = i < steps_left() ? lane_rows(schedule_.sources, at + i) : int2{-1, -1};
  }

  const Schedule& schedule_;
  int worker_, workers_;
  int2 entry_, next_entry_;
  int round_ = 0, step_ = 0;
};
#endif

// blockIdx.y is the column block.
template <class T, class Shape>
__global__ __launch_bounds__(Shape::kWarpgroups* kWarpgroup,
                             1) void resident_gemm(const __grid_constant__ GemmArguments gemm) {
#if LB_HOPPER
  constexpr int kHalves = Shape::kRowBytes / 64;
  __shared__ Barrier weights_landed;
  const uint32_t weights = aligned_shared_base();
  if (threadIdx.x == 0) weights_landed.init(1);
  fence_async_proxy();
  sync_cluster<Shape::kCluster>();
  await_previous_kernel();
  const int warp = warp_id();
  BatchWalk<Shape::kDepth> walk(gemm.schedule, warp / 4 * gridDim.x + blockIdx.x,
                                Shape::kWarpgroups * gridDim.x);
  if (threadIdx.x == 0) {
    const uint32_t bytes = gemm.taps * Shape::kTapBytes;
    weights_landed.arrive_expecting(bytes);
    shared_bulk_copy<Shape::kCluster>(weights, gemm.weights + size_t{blockIdx.y} * bytes, bytes,
                                      weights_landed);
  }

  float sums[Shape::kColumns / 2] = {};
  while (true) {
    const int steps = __shfl_sync(kFullWarp, walk.steps_left(), 0);
    if (steps <= 0) break;
    uint4 upper[Shape::kDepth][kHalves], lower[Shape::kDepth][kHalves];
#pragma unroll
    for (int i = 0; i < Shape::kDepth; ++i) {
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
        upper[i][half] = gather_chunk(gemm, walk.sources[i].x, half * 64 + lane_id() % 4 * 16);
        lower[i][half] = gather_chunk(gemm, walk.sources[i].y, half * 64 + lane_id() % 4 * 16);
      }
    }
    const uint32_t lane_word = walk.lane_word;
    const bool ends_tile = steps <= Shape::kDepth;
    const int2 targets = ends_tile ? walk.targets() : int2{};
    walk.advance();
    weights_landed.wait(0);
#pragma unroll
    for (int i = 0; i < Shape::kDepth; ++i) {
      if (i >= steps) break;
      const int tap = step_tap(__shfl_sync(kFullWarp, lane_word, i));
      const uint64_t b = matrix_descriptor<Shape::kRowBytes>(weights + tap * Shape::kTapBytes);
      uint4 a[kHalves][2];
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
        const uint4 high = upper[i][half], low = lower[i][half];
        a[half][0] = {high.x, low.x, high.y, low.y};
        a[half][1] = {high.z, low.z, high.w, low.w};
      }
      pin(sums);
      begin_wgmmas();
#pragma unroll
      for (int part = 0; part < 2 * kHalves; ++part)
        wgmma<T>(sums, a[part / 2][part % 2], advanced(b, part * 32));
      finish_wgmmas();
      pin(sums);
    }
    if (ends_tile) {
      store_sums<T>(gemm.target, sums, targets, blockIdx.y * Shape::kColumns);
#pragma unroll
      for (float& sum : sums) sum = 0;
    }
  }
  // A block's shared memory must outlive every copy into it.
  weights_landed.wait(0);
  if constexpr (Shape::kCluster > 1) sync_cluster<Shape::kCluster>();
#endif
}

template <class T, class Shape>
void launch_resident_gemm(const GemmArguments& gemm, cudaStream_t stream) {
  const int clusters = max(multiprocessor_count() / gemm.column_blocks / Shape::kCluster, 1);
  const int blocks = min(clusters, ceil_div(gemm.schedule.tiles, Shape::kCluster)) * Shape::kCluster;
  const Grid grid{dim3(blocks, gemm.column_blocks), Shape::kWarpgroups * kWarpgroup,
                  size_t{1} * gemm.taps * Shape::kTapBytes + kSwizzleAlignment, Shape::kCluster};
  launch_early(resident_gemm<T, Shape>, grid, stream, gemm);
}

template <class Shape, class... Types>
void add_shape(std::vector<GemmKernel>& list) {
  const std::string name = shape_name("resident", kGroupRows * Shape::kWarpgroups, Shape::kColumns) + "d" +
                           std::to_string(Shape::kDepth) + (Shape::kCluster > 1 ? "pair" : "");
  (list.push_back({name,
                   Engine::resident,
                   kScalarOf<Types>,
                   kGroupRows,
                   {Shape::kColumns, Shape::kRowBytes, 1, true, true},
                   launch_resident_gemm<Types, Shape>}),
   ...);
}

}  // namespace

void add_resident_kernels(std::vector<GemmKernel>& list) {
  add_shape<ResidentShape<64, 32, 6, 3, 1>, __half, __nv_bfloat16>(list);
  add_shape<ResidentShape<64, 32, 4, 6, 1>, __half>(list);
  add_shape<ResidentShape<64, 32, 8, 2, 1>, __half>(list);
  add_shape<ResidentShape<64, 64, 4, 4, 1>, __half, __nv_bfloat16>(list);
  add_shape<ResidentShape<128, 64, 4, 3, 2>, __half, __nv_bfloat16>(list);
  add_shape<ResidentShape<128, 64, 4, 3, 1>, __half>(list);
  add_shape<ResidentShape<128, 64, 5, 2, 2>, __half>(list);
  add_shape<ResidentShape<128, 64, 3, 5, 2>, __half>(list);
}

}  // namespace lb::kernels
