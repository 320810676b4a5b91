#include "kernels/common/wgmma.cuh"
#include "kernels/conv/implicit/tile.cuh"

// Up to 64 channels an implicit GEMM is bound by L2, and a third of its traffic is weights. Here a block
// loads all taps' weights once, and each warpgroup then works through tiles of 64 rows on its own, with no
// barrier. Fragment rows g and g + 8 are tile rows 2g and 2g + 1 of the warp's 16.
namespace latticebench::kernels {
namespace {

// A warpgroup has kDepth steps in flight. kOccupancy blocks share a multiprocessor.
// clang-format off
struct Usual { static constexpr int kRowBytes = 64, kWarpgroups = 4, kOccupancy = 1; };
struct Block192x32Paired : Usual { static constexpr int kColumns = 32, kWarpgroups = 3, kDepth = 3, kOccupancy = 2; };
struct Block320x32 : Usual { static constexpr int kColumns = 32, kWarpgroups = 5, kDepth = 5; };
struct Block256x64 : Usual { static constexpr int kColumns = 64, kDepth = 4; };
struct Block256x64WideRows : Usual { static constexpr int kRowBytes = 128, kColumns = 64, kDepth = 3; };
// clang-format on

template <class Config>
constexpr int kTapBytes = Config::kColumns* Config::kRowBytes;
constexpr int kPartTaps = 4;

#if LB_HOPPER
// A warpgroup's way through its tiles, kDepth steps at a time, with their indices loaded a batch ahead.
template <int kDepth>
class BatchWalk {
 public:
  __device__ BatchWalk(const Schedule& schedule, int worker, int workers)
      : schedule_(schedule), worker_(worker), workers_(workers), next_entry_(entry_of(0)) {
    begin_tile();
    load();
  }

  __device__ int steps_left() const { return steps_left_; }
  __device__ int2 targets() const { return __ldcg(lane_rows(schedule_.targets, tile_)); }

  __device__ void advance() {
    steps_left_ -= kDepth;
    words_ += kDepth;
    lists_ += kDepth * kPairsPerList;
    if (steps_left_ <= 0) begin_tile();
    load();
  }

  uint32_t lane_word;  // lane i has step i's
  int2 sources[kDepth];

 private:
  static constexpr int kPairsPerList = kGroupRows / 2;

  __device__ int2 entry_of(int round) const {
    const int position = snake_position(round, worker_, workers_);
    return position < schedule_.tiles ? __ldcg(schedule_.queue + position) : int2{};
  }

  __device__ static const int2* lane_rows(const int32_t* lists, uint64_t list) {
    return reinterpret_cast<const int2*>(lists) + list * kPairsPerList + threadIdx.x % kWarpgroup / 4;
  }

  __device__ void begin_tile() {
    tile_ = next_entry_.x;
    steps_left_ = warp_uniform(next_entry_.y);
    const uint64_t first = uint64_t{tile_} * static_cast<uint32_t>(schedule_.max_steps);
    words_ = schedule_.steps + first + lane_id();
    lists_ = lane_rows(schedule_.sources, first);
    next_entry_ = entry_of(++round_);
  }

  __device__ void load() {
    lane_word = lane_id() < min(steps_left_, kDepth) ? __ldcg(words_) : 0;
#pragma unroll
    for (int i = 0; i < kDepth; ++i)
      sources[i] = i < steps_left_ ? __ldcg(lists_ + i * kPairsPerList) : int2{-1, -1};
  }

  const Schedule& schedule_;
  int worker_, workers_;
  int2 next_entry_;
  int round_ = 0, steps_left_ = 0;
  uint32_t tile_ = 0;
  const uint32_t* words_ = nullptr;
  const int2* lists_ = nullptr;
};

// All taps' weights in shared memory, followed by a barrier for each part of them, so that a tile's first
// multiplies need not wait for the last taps.
template <int kBytesPerTap>
class ResidentWeights {
 public:
  __device__ explicit ResidentWeights(int taps) : base(warp_uniform(aligned_shared_base())), taps_(taps) {
    if (threadIdx.x * kPartTaps < taps) barrier(threadIdx.x * kPartTaps).init(1);
  }

  __device__ void load(const char* weights) const {
#pragma unroll 1
    for (int tap = 0; tap < taps_; tap += kPartTaps) {
      const uint32_t bytes = min(kPartTaps, taps_ - tap) * kBytesPerTap;
      barrier(tap).arrive_expecting(bytes);
      bulk_copy(base + tap * kBytesPerTap, weights + tap * kBytesPerTap, bytes, barrier(tap));
    }
  }

  __device__ void await_through(int tap) {
#pragma unroll 1
    for (; landed_ <= tap; landed_ += kPartTaps) barrier(landed_).wait(0);
  }

  const uint32_t base;

 private:
  __device__ Barrier& barrier(uint32_t tap) const {
    return shared_object<Barrier>(base + taps_ * kBytesPerTap + tap / kPartTaps * sizeof(Barrier));
  }

  int taps_, landed_ = 0;
};

template <class T, class Config>
__device__ __forceinline__ void multiply_tiles(const GemmArguments& gemm,
                                               ResidentWeights<kTapBytes<Config>>& weights,
                                               BatchWalk<Config::kDepth>& walk) {
  constexpr int kHalves = Config::kRowBytes / 64;
  const uint64_t first_tap = matrix_descriptor<Config::kRowBytes>(weights.base);
  float sums[Config::kColumns / 2] = {};
  while (true) {
    const int steps = walk.steps_left();
    if (steps <= 0) break;
    uint4 upper[Config::kDepth][kHalves], lower[Config::kDepth][kHalves];
#pragma unroll
    for (int i = 0; i < Config::kDepth; ++i) {
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
        upper[i][half] = gather_chunk(gemm, walk.sources[i].x, half * 64 + lane_id() % 4 * 16);
        lower[i][half] = gather_chunk(gemm, walk.sources[i].y, half * 64 + lane_id() % 4 * 16);
      }
    }
    const uint32_t lane_word = walk.lane_word;
    const bool ends_tile = steps <= Config::kDepth;
    const int2 targets = ends_tile ? walk.targets() : int2{};
    walk.advance();
    // A tile's taps ascend.
    weights.await_through(step_tap(__shfl_sync(kFullWarp, lane_word, min(steps, Config::kDepth) - 1)));
#pragma unroll
    for (int i = 0; i < Config::kDepth; ++i) {
      if (i >= steps) break;
      const int tap = step_tap(__shfl_sync(kFullWarp, lane_word, i));
      const uint64_t b = advanced(first_tap, tap * kTapBytes<Config>);
      uint4 a[kHalves][2];
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
        const uint4 high = upper[i][half], low = lower[i][half];
        a[half][0] = {high.x, low.x, high.y, low.y};
        a[half][1] = {high.z, low.z, high.w, low.w};
      }
      fence_sums(sums);
      begin_wgmmas();
#pragma unroll
      for (int part = 0; part < 2 * kHalves; ++part)
        wgmma<T>(sums, a[part / 2][part % 2], advanced(b, part * 32));
      finish_wgmmas();
      fence_sums(sums);
    }
    if (ends_tile) {
      store_sums<T>(gemm.target, sums, targets, blockIdx.y * Config::kColumns);
#pragma unroll
      for (float& sum : sums) sum = 0;
    }
  }
}
#endif

// blockIdx.y is the column block.
template <class T, class Config>
__global__ __launch_bounds__(Config::kWarpgroups* kWarpgroup, Config::kOccupancy) void resident_gemm(
    const __grid_constant__ GemmArguments gemm) {
#if LB_HOPPER
  ResidentWeights<kTapBytes<Config>> weights(gemm.taps);
  fence_async_proxy();
  __syncthreads();
  const int worker = warp_id() / 4 * gridDim.x + blockIdx.x;
  // The last warpgroup's first tile is the shortest.
  const bool loads_weights = threadIdx.x == blockDim.x - 32;
  if (worker < gemm.schedule.tiles) prefetch_to_l2(gemm.schedule.queue + worker);
  if (loads_weights) prefetch_weights(gemm, kTapBytes<Config>);
  await_previous_kernel();
  if (loads_weights) weights.load(gemm.weights + size_t{blockIdx.y} * gemm.taps * kTapBytes<Config>);
  BatchWalk<Config::kDepth> walk(gemm.schedule, worker, Config::kWarpgroups * gridDim.x);
  multiply_tiles<T, Config>(gemm, weights, walk);
  // A block's shared memory must outlive every copy into it.
  weights.await_through(gemm.taps - 1);
#else
  __trap();
#endif
}

template <class T, class Config>
void launch_resident_gemm(const GemmArguments& gemm, cudaStream_t stream) {
  const int blocks =
      min(max(multiprocessor_count() * Config::kOccupancy / gemm.column_blocks, 1), gemm.schedule.tiles);
  const Grid grid{dim3(blocks, gemm.column_blocks), Config::kWarpgroups * kWarpgroup,
                  size_t{1} * gemm.taps * kTapBytes<Config> + kSwizzleAlignment +
                      ceil_div(gemm.taps, kPartTaps) * sizeof(Barrier)};
  launch_early(resident_gemm<T, Config>, grid, stream, gemm);
}

template <class Config>
void add_config(std::vector<GemmKernel>& list) {
  const std::string name = shape_name("resident", kGroupRows * Config::kWarpgroups, Config::kColumns) + "d" +
                           std::to_string(Config::kDepth) + (Config::kOccupancy > 1 ? "twin" : "");
  const WeightTiling tiling{Config::kColumns, Config::kRowBytes, 1, /*swizzled=*/true, /*dealt_words=*/true};
  for_types([&](auto type, Dtype dtype) {
    list.push_back(
        {name, Engine::resident, dtype, kGroupRows, tiling, launch_resident_gemm<decltype(type), Config>});
  });
}

}  // namespace

void add_resident_kernels(std::vector<GemmKernel>& list) {
  add_config<Block192x32Paired>(list);
  add_config<Block320x32>(list);
  add_config<Block256x64>(list);
  add_config<Block256x64WideRows>(list);
}

}  // namespace latticebench::kernels
