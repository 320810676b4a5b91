#include "kernels/conv/implicit/gemm.hpp"

#include "kernels/conv/epilogue.cuh"

namespace latticebench::kernels {
namespace {

constexpr int kFloatRun = 4;

template <class Unit>
__global__ void pad_chunks(const Unit* rows, int64_t chunks, int row_units, uint4* padded) {
  constexpr int kUnits = 16 / sizeof(Unit);
  await_previous_kernel();
  const int64_t chunk = thread_item();
  if (chunk >= chunks) return;
  const int row_chunks = ceil_div(row_units, kUnits);
  const int first = static_cast<int>(chunk % row_chunks) * kUnits;
  Pack<Unit, kUnits> units;
#pragma unroll
  for (int i = 0; i < kUnits; ++i)
    units.values[i] = first + i < row_units ? rows[chunk / row_chunks * row_units + first + i] : Unit{};
  padded[chunk] = same_bits<uint4>(units);
}

// Adds the splits' sums in order and applies the epilogue.
template <class Out>
__global__ void finish_sums(const float* sums, int splits, int rows, int channels, Epilogue epilogue,
                            Out* targets) {
  await_previous_kernel();
  const int row = grid_row(), first = grid_channel<kFloatRun>(), pitch = round_up(channels, kFloatRun);
  if (row >= rows || first >= channels) return;
  Floats<kFloatRun> total{};
#pragma unroll 3
  for (int split = 0; split < splits; ++split) {
    const float4 part =
        *reinterpret_cast<const float4*>(sums + (int64_t{split} * rows + row) * pitch + first);
    total = {{total[0] + part.x, total[1] + part.y, total[2] + part.z, total[3] + part.w}};
  }
  const int64_t at = int64_t{row} * channels + first;
  if (pitch == channels) return finish_pack(total, epilogue, targets, at, first);
#pragma unroll
  for (int i = 0; i < kFloatRun; ++i) {
    if (first + i < channels) finish_pack(Floats<1>{{total[i]}}, epilogue, targets, at + i, first + i);
  }
}

int oldest_architecture(Dtype dtype) { return dtype == Dtype::fp16 ? 75 : dtype == Dtype::fp8 ? 89 : 80; }

}  // namespace

const std::vector<GemmKernel>& gemm_kernels() {
  static const std::vector<GemmKernel> kernels = [] {
    std::vector<GemmKernel> list;
    for (const auto add : {add_resident_kernels, add_streamed_kernels, add_warp_kernels, add_tiled_kernels})
      add(list);
    return list;
  }();
  return kernels;
}

bool can_run(const GemmKernel& kernel, const GemmProblem& problem, int architecture, size_t shared_bytes) {
  constexpr size_t kReservedBytes = 2048;
  const WeightTiling& tiling = kernel.tiling;
  if (kernel.dtype != problem.dtype || architecture < oldest_architecture(problem.dtype)) return false;
  if (problem.dtype == Dtype::fp8 && kernel.engine != Engine::streamed && !LB_HAS_FP8_MMA) return false;
  const bool one_panel = problem.row_bytes() <= tiling.panel_bytes;
  switch (kernel.engine) {
    case Engine::thin:
      return one_panel;
    case Engine::streamed:
      return architecture == 90;
    case Engine::resident:
      return architecture == 90 && one_panel &&
             size_t{1} * problem.weights.taps * tiling.columns * tiling.panel_bytes + kReservedBytes <=
                 shared_bytes;
    default:
      return true;
  }
}

void pad_rows(const void* rows, int count, int row_bytes, void* padded, cudaStream_t stream) {
  const int64_t chunks = int64_t{count} * ceil_div(row_bytes, 16);
  const auto copy_in = [&](auto unit) {
    using Unit = decltype(unit);
    launch_early(pad_chunks<Unit>, grid_for(chunks), stream, static_cast<const Unit*>(rows), chunks,
                 row_bytes / static_cast<int>(sizeof(Unit)), static_cast<uint4*>(padded));
  };
  row_bytes % 4 == 0 ? copy_in(uint32_t{}) : row_bytes % 2 == 0 ? copy_in(uint16_t{}) : copy_in(uint8_t{});
}

ImplicitGemm::ImplicitGemm(const GemmKernel& kernel, const GemmProblem& problem, int splits)
    : kernel_(&kernel), problem_(problem), splits_(splits) {
  const WeightTiling& tiling = kernel.tiling;
  const int result_run = size_of(problem.dtype) == sizeof(float) ? kFloatRun : 8;
  stores_directly_ = splits == 1 && !problem.scaled && problem.target_channels() % result_run == 0;
  packing_ = {tiling,
              ceil_div(problem.target_channels(), tiling.columns),
              round_up(ceil_div(problem.row_bytes(), tiling.panel_bytes), tiling.stage_panels),
              stores_directly_ ? result_run : kFloatRun,
              problem.transposed,
              problem.mirrored};
  if (problem.dtype != Dtype::fp32) return;
  packing_.plain_depth = round_up(problem.source_channels(), kFloatRun);
  packing_.plain_width = round_up(problem.target_channels(), kFloatRun);
}

ImplicitGemm::Workspace ImplicitGemm::lay_out(Arena& arena) const {
  const size_t padded_bytes = problem_.row_bytes() % 16 == 0 ? 0 : round_up(problem_.row_bytes(), 16);
  const size_t sums_per_row =
      stores_directly_ ? 0 : splits_ * round_up(problem_.target_channels(), kFloatRun);
  return {arena.take<char>(padded_bytes * problem_.source_rows),
          arena.take<float>(sums_per_row * problem_.target_rows),
          arena.take<unsigned long long>(kernel_->engine == Engine::streamed ? 1 : 0)};
}

size_t ImplicitGemm::workspace_bytes() const {
  Arena arena;
  lay_out(arena);
  return arena.bytes();
}

double ImplicitGemm::flop_per_row() const {
  return 2.0 * packing_.tap_bytes() * packing_.column_blocks / size_of(problem_.dtype);
}

void ImplicitGemm::pack(const void* plain_weights, void* packed, cudaStream_t stream) const {
  Weights weights = problem_.weights;
  weights.values = plain_weights;
  pack_weights(problem_.dtype, weights, packing_, packed, stream);
}

void ImplicitGemm::pack(const Transfer& parameters, void* packed, cudaStream_t stream) const {
  pack_parameters(parameters, packing_, packed, stream);
}

void ImplicitGemm::run(const Schedule& schedule, const void* sources, const void* packed,
                       const Epilogue& epilogue, void* targets, void* workspace, cudaStream_t stream) const {
  if (schedule.tiles == 0) return;
  Arena arena(workspace);
  const Workspace parts = lay_out(arena);
  if (problem_.row_bytes() % 16 != 0) {
    pad_rows(sources, problem_.source_rows, problem_.row_bytes(), parts.padded_rows, stream);
    sources = parts.padded_rows;
  }
  const int channels = problem_.target_channels();
  const SumTarget target = stores_directly_
                               ? SumTarget{targets, channels, packing_.run == kFloatRun, epilogue}
                               : SumTarget{parts.sums, round_up(channels, kFloatRun), true};
  const char* const weights = static_cast<const char*>(packed);
  const int taps = problem_.weights.taps;
  kernel_->launch({schedule, static_cast<const char*>(sources), round_up(problem_.row_bytes(), 16), weights,
                   taps, packing_.column_blocks, packing_.panels, target, parts.tickets,
                   reinterpret_cast<const float*>(weights + packing_.tiled_bytes(taps))},
                  stream);
  if (stores_directly_) return;
  with_storage(problem_.dtype, [&](auto type) {
    using Out = Result<decltype(type)>;
    launch_early(finish_sums<Out>, row_grid(schedule.rows, ceil_div(channels, kFloatRun)), stream, parts.sums,
                 splits_, schedule.rows, channels, epilogue, static_cast<Out*>(targets));
  });
}

}  // namespace latticebench::kernels
