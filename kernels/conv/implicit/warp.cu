#include "kernels/common/mma.cuh"
#include "kernels/conv/implicit/thirds_store.cuh"

// For few channels. A lane's 16 bytes of a row serve as its fragments for two multiplies as they are: the
// weights are read in the same order, and a sum does not care. Fragment rows g and g + 8 are tile rows 2g and
// 2g + 1.
namespace latticebench::kernels {
namespace {

constexpr int kWarpsPerBlock = 4;

// A warp's tile, with kDepth loads in flight. The four lanes that share a row take four chunks of one step
// or, if the rows are thin, one chunk of four steps.
// clang-format off
struct Tile16x32 { static constexpr int kRows = 16, kColumns = 32, kDepth = 4, kStepsPerLoad = 1; };
struct Tile32x64 { static constexpr int kRows = 32, kColumns = 64, kDepth = 2, kStepsPerLoad = 1; };
struct Thin16x32 { static constexpr int kRows = 16, kColumns = 32, kDepth = 2, kStepsPerLoad = 4; };
// clang-format on

template <class Config>
struct WarpShape : Config {
  static constexpr bool kThin = Config::kStepsPerLoad > 1;
  static constexpr int kSlabs = Config::kRows / 16, kPanelBytes = 64 / Config::kStepsPerLoad;
};

template <class Shape>
struct StepBatch {
  int taps[Shape::kDepth];
  int2 sources[Shape::kDepth][Shape::kSlabs];
};

template <class Shape>
__device__ __forceinline__ StepBatch<Shape> load_steps(const Schedule& schedule, int2 entry, int first_step) {
  StepBatch<Shape> batch;
#pragma unroll
  for (int load = 0; load < Shape::kDepth; ++load) {
    const int step = first_step + (Shape::kThin ? load * 4 + lane_id() % 4 : load);
    const int64_t at = int64_t{entry.x} * schedule.max_steps + step;
    const int2* sources = reinterpret_cast<const int2*>(schedule.sources + at * Shape::kRows) + lane_id() / 4;
    batch.taps[load] = step < entry.y ? step_tap(schedule.steps[at]) : 0;
#pragma unroll
    for (int slab = 0; slab < Shape::kSlabs; ++slab)
      batch.sources[load][slab] = step < entry.y ? sources[slab * 8] : int2{-1, -1};
  }
  return batch;
}

template <class T, class Shape, int kSums>
__device__ __forceinline__ void multiply_step(float (&sums)[Shape::kSlabs][kSums],
                                              const uint4 (&upper)[Shape::kSlabs],
                                              const uint4 (&lower)[Shape::kSlabs], const uint4* weights) {
#pragma unroll
  for (int block = 0; block < Shape::kColumns / 8; ++block) {
    const uint4 b = weights[block * 8 * Shape::kPanelBytes / 16];
#pragma unroll
    for (int slab = 0; slab < Shape::kSlabs; ++slab) {
      const uint4 high = upper[slab], low = lower[slab];
      mma<T>(fragment(sums[slab], block), high.x, low.x, high.y, low.y, b.x, b.y);
      mma<T>(fragment(sums[slab], block), high.z, low.z, high.w, low.w, b.z, b.w);
    }
  }
}

// One step's 16 fp32 values of a slab's rows, times the lane's weights of a tile, for `columns` channels.
template <class Shape, int kSums>
__device__ __forceinline__ void multiply_thirds(float (&sums)[kSums], uint4 upper, uint4 lower,
                                                const uint2* weights, int columns) {
  constexpr int kPanelChunks = Shape::kPanelBytes / 16;
  uint4 rows[kThirds];
  fragments_of(upper, lower, rows);
#pragma unroll
  for (int first = 0; first < Shape::kColumns / 8; first += 2) {
    if (first > 0 && first * 8 >= columns) break;
#pragma unroll
    for (int block = first; block < first + 2; ++block) {
      uint2 factors[kThirds];
#pragma unroll
      for (int third = 0; third < kThirds; ++third)
        factors[third] = weights[(third * Shape::kColumns + block * 8) * kPanelChunks];
      float terms[4] = {};
#pragma unroll
      for (int product = 0; product < kThirdProducts; ++product) {
        const uint4 a = rows[left_third(product)];
        const uint2 b = factors[right_third(product)];
        mma<__nv_bfloat16>(terms, a.x, a.y, a.z, a.w, b.x, b.y);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[4 * block + i] += terms[i];
    }
  }
}

template <class T, class Shape>
__global__ __launch_bounds__(32 * kWarpsPerBlock) void warp_gemm(GemmArguments gemm) {
  constexpr int kPanelChunks = Shape::kPanelBytes / 16, kBatchSteps = Shape::kDepth * Shape::kStepsPerLoad;
  await_previous_kernel();
  const Schedule& schedule = gemm.schedule;
  const int position = blockIdx.x * kWarpsPerBlock + warp_id();
  if (position >= schedule.tiles) return;
  const int2 entry = schedule.queue[position];
  const int lane_chunk = lane_id() % kPanelChunks;
  constexpr bool kInThirds = std::is_same_v<T, float>;
  using Weights = std::conditional_t<kInThirds, uint2, uint4>;
  const Weights* const lane_weights =
      reinterpret_cast<const Weights*>(gemm.weights) + lane_id() / 4 * kPanelChunks + lane_chunk;
  const int first_channel = blockIdx.y * Shape::kColumns;

  StepBatch<Shape> next = load_steps<Shape>(schedule, entry, 0);
  int2 targets[Shape::kSlabs];
#pragma unroll
  for (int slab = 0; slab < Shape::kSlabs; ++slab) {
    targets[slab] = reinterpret_cast<const int2*>(schedule.targets +
                                                  int64_t{entry.x} * Shape::kRows)[slab * 8 + lane_id() / 4];
  }
  float sums[Shape::kSlabs][Shape::kColumns / 2] = {};
  for (int step = 0; step < entry.y; step += kBatchSteps) {
    const StepBatch<Shape> batch = next;
    next = load_steps<Shape>(schedule, entry, step + kBatchSteps);
    for (int panel = 0; panel < gemm.panels; ++panel) {
      uint4 upper[Shape::kDepth][Shape::kSlabs], lower[Shape::kDepth][Shape::kSlabs];
      const int offset = panel * Shape::kPanelBytes + lane_chunk * 16;
#pragma unroll
      for (int load = 0; load < Shape::kDepth; ++load) {
#pragma unroll
        for (int slab = 0; slab < Shape::kSlabs; ++slab) {
          upper[load][slab] = gather_chunk(gemm, batch.sources[load][slab].x, offset);
          lower[load][slab] = gather_chunk(gemm, batch.sources[load][slab].y, offset);
        }
      }
#pragma unroll
      for (int load = 0; load < Shape::kDepth; ++load) {
        if (step + load * Shape::kStepsPerLoad >= entry.y) break;
        const int64_t tile = (int64_t{blockIdx.y} * gemm.taps + batch.taps[load]) * gemm.panels + panel;
        const Weights* const weights =
            lane_weights + tile * (kInThirds ? kThirds : 1) * Shape::kColumns * kPanelChunks;
        if constexpr (kInThirds) {
          multiply_thirds<Shape>(sums[0], upper[load][0], lower[load][0], weights,
                                 gemm.target.channels - first_channel);
        } else {
          multiply_step<T, Shape>(sums, upper[load], lower[load], weights);
        }
      }
    }
  }
  if constexpr (kInThirds) {
    static_assert(Shape::kSlabs == 1);
    const int place = lane_id() / 4 * 2;
    store_lifted_sums(gemm, sums[0], targets[0], entry.x, {place, place + 1}, first_channel);
  } else {
    store_sums<T>(gemm.target, sums, targets, first_channel);
  }
}

template <class T, class Shape>
void launch_warp_gemm(const GemmArguments& gemm, cudaStream_t stream) {
  const Grid grid{dim3(ceil_div(gemm.schedule.tiles, kWarpsPerBlock), gemm.column_blocks),
                  32 * kWarpsPerBlock};
  launch_early(warp_gemm<T, Shape>, grid, stream, gemm);
}

template <class Config, class... MoreTypes>
void add_config(std::vector<GemmKernel>& list) {
  using Shape = WarpShape<Config>;
  const std::string name = shape_name(Shape::kThin ? "thin" : "mma", Shape::kRows, Shape::kColumns);
  const WeightTiling tiling{Shape::kColumns, Shape::kPanelBytes};
  for_types<MoreTypes...>([&](auto type, Dtype dtype) {
    list.push_back({name, Shape::kThin ? Engine::thin : Engine::warp, dtype, Shape::kRows, tiling,
                    launch_warp_gemm<decltype(type), Shape>});
  });
}

}  // namespace

void add_warp_kernels(std::vector<GemmKernel>& list) {
  add_config<Tile16x32, float, Tf32, __nv_fp8_e4m3>(list);
  add_config<Tile32x64, Tf32>(list);
  add_config<Thin16x32, float, Tf32>(list);
}

}  // namespace latticebench::kernels
