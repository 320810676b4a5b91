#include <algorithm>
#include <cstring>
#include <latticebench/conv.hpp>
#include <tuple>

#include "kernels/common/probe.hpp"
#include "kernels/conv/implicit/choice.hpp"
#include "kernels/map/generate.hpp"

namespace latticebench {
namespace {

namespace kernels = lb::kernels;
using kernels::Ordering;

kernels::Window window_of(const Window& window) {
  for (const auto axis : {&int3::x, &int3::y, &int3::z}) {
    if (window.kernel.*axis < 1 || window.stride.*axis < 1 || window.dilation.*axis < 1) {
      throw std::invalid_argument("kernel, stride and dilation must be at least 1");
    }
  }
  return {window.kernel, window.stride, window.padding, window.dilation};
}

// Then the reversed map is the forward one with its taps mirrored.
bool is_symmetric(const Window& window, const Sites& sites) {
  const auto centred = [&](int int3::*axis) {
    return window.stride.*axis == 1 &&
           window.dilation.*axis * (window.kernel.*axis - 1) == 2 * window.padding.*axis;
  };
  return sites.input.coords == sites.output.coords && sites.input.count == sites.output.count &&
         centred(&int3::x) && centred(&int3::y) && centred(&int3::z);
}

kernels::GemmProblem problem_of(const Layer& layer, const Sites& sites) {
  using kernels::Dtype;
  constexpr Dtype kByDtype[] = {Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8};
  if (std::min({layer.channels_in, layer.channels_out, layer.groups}) < 1 ||
      layer.channels_in % layer.groups != 0 || layer.channels_out % layer.groups != 0) {
    throw std::invalid_argument("channels must be positive multiples of the groups");
  }
  if (sites.input.count < 0 || sites.output.count < 0) throw std::invalid_argument("a row count is negative");
  const bool backward = layer.pass == Pass::dgrad;
  if (backward && (layer.relu || layer.dtype == Dtype::fp8))
    throw std::invalid_argument("relu and fp8 are forward only");
  return {kByDtype[static_cast<int>(layer.dtype)],
          {nullptr, window_of(layer.window).taps(), layer.channels_in, layer.channels_out, layer.groups},
          (backward ? sites.output : sites.input).count,
          (backward ? sites.input : sites.output).count,
          backward,
          backward && is_symmetric(layer.window, sites)};
}

kernels::Gpu current_gpu() {
  int device = 0;
  kernels::check(cudaGetDevice(&device), "finding the device");
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    kernels::check(cudaDeviceGetAttribute(&value, name, device), "describing the device");
    return value;
  };
  return {kernels::code_architecture(), attribute(cudaDevAttrMultiProcessorCount),
          static_cast<size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)),
          static_cast<size_t>(attribute(cudaDevAttrL2CacheSize))};
}

kernels::GemmChoice pick(const kernels::GemmProblem& problem, const kernels::MapUse& use,
                         const Choice& preferred) {
  const std::vector<kernels::GemmChoice> choices = gemm_choices(problem, use, current_gpu());
  if (choices.empty()) throw std::invalid_argument("this GPU has no tensor cores for the layer's dtype");
  const auto found = std::find_if(choices.begin(), choices.end(), [&](const kernels::GemmChoice& choice) {
    return choice.variant == preferred.variant && choice.config == preferred.config;
  });
  return found != choices.end() ? *found : choices.front();
}

struct MapParts {
  kernels::Schedule schedule;
  kernels::BrickIndex bricks;
  kernels::RowOrder sorted, peeled;
  void* scratch = nullptr;
};

MapParts lay_out_map(const kernels::Lookup& lookup, const kernels::ScheduleShape& shape,
                     kernels::Arena& arena) {
  const int rows = lookup.queries.count;
  MapParts parts{
      lay_out_schedule(rows, lookup.window.taps(), shape.splits, shape.tile_rows, arena), {}, {}, {}};
  if (!shape.is_identity) parts.bricks = lay_out_bricks(lookup.sources, arena);
  if (shape.ordering >= Ordering::local)
    parts.sorted = lay_out_order(rows, shape.splits, shape.chunk_rows, arena);
  if (shape.ordering >= Ordering::sorted)
    parts.scratch = arena.take<char>(mask_sort_scratch_bytes(parts.sorted));
  if (shape.ordering == Ordering::peeled)
    parts.peeled = lay_out_order(rows, shape.splits, shape.chunk_rows, arena);
  return parts;
}

}  // namespace

struct Conv::Plan {
  kernels::Lookup lookup;
  kernels::ScheduleShape shape;
  kernels::ImplicitGemm gemm;
  Choice choice;
  bool relu;
};

Conv::Conv(const Layer& layer, const Sites& sites, const Choice& preferred) {
  const kernels::GemmProblem problem = problem_of(layer, sites);
  const kernels::MapUse use{static_cast<int64_t>(sites.density * sites.output.count),
                            problem.weights.taps == 1 && is_symmetric(layer.window, sites)};
  const kernels::GemmChoice choice = pick(problem, use, preferred);
  const kernels::RowSet input{sites.input.coords, sites.input.count},
      output{sites.output.coords, sites.output.count};
  const bool reversed = problem.transposed && !problem.mirrored;
  plan_ = std::make_shared<Plan>(Plan{{reversed ? input : output, reversed ? output : input,
                                       window_of(layer.window), reversed == layer.transposed},
                                      choice.schedule,
                                      {*choice.kernel, problem, choice.schedule.splits},
                                      {choice.variant, choice.config},
                                      layer.relu});
}

const Choice& Conv::choice() const { return plan_->choice; }
size_t Conv::packed_bytes() const { return plan_->gemm.packed_bytes(); }
size_t Conv::workspace_bytes() const { return plan_->gemm.workspace_bytes(); }

size_t Conv::map_bytes() const {
  kernels::Arena arena;
  lay_out_map(plan_->lookup, plan_->shape, arena);
  return arena.bytes();
}

bool Conv::shares_map_with(const Conv& other) const {
  const auto key = [](const Plan& plan) {
    const kernels::Lookup& lookup = plan.lookup;
    const kernels::ScheduleShape& shape = plan.shape;
    return std::tie(lookup.queries.coords, lookup.queries.count, lookup.sources.coords, lookup.sources.count,
                    lookup.queries_are_coarse, shape.is_identity, shape.ordering, shape.splits,
                    shape.tile_rows, shape.chunk_rows);
  };
  return key(*plan_) == key(*other.plan_) &&
         std::memcmp(&plan_->lookup.window, &other.plan_->lookup.window, sizeof(kernels::Window)) == 0;
}

void Conv::build_map(void* map, cudaStream_t stream) const {
  const kernels::Lookup& lookup = plan_->lookup;
  const kernels::ScheduleShape& shape = plan_->shape;
  kernels::Arena arena(map);
  const MapParts parts = lay_out_map(lookup, shape, arena);
  if (shape.is_identity) return build_identity_schedule(parts.schedule, stream);
  build_bricks(parts.bricks, stream);
  if (shape.ordering == Ordering::local) sort_blocks_by_mask(lookup, parts.bricks, parts.sorted, stream);
  if (shape.ordering >= Ordering::sorted)
    sort_by_mask(lookup, parts.bricks, parts.sorted, parts.scratch, stream);
  if (shape.ordering == Ordering::peeled) peel_tiles(parts.sorted, shape.tile_rows, parts.peeled, stream);
  build_schedule(lookup, parts.bricks, shape.ordering == Ordering::peeled ? parts.peeled : parts.sorted,
                 parts.schedule, stream);
}

void Conv::pack(const void* weights, void* packed, cudaStream_t stream) const {
  plan_->gemm.pack(weights, packed, stream);
}

void Conv::run(void* map, const void* packed, const void* source, const void* bias, void* target,
               void* workspace, cudaStream_t stream) const {
  const kernels::ScheduleShape& shape = plan_->shape;
  kernels::Arena arena(map);
  // The schedule comes first in a map.
  const kernels::Schedule schedule = lay_out_schedule(
      plan_->lookup.queries.count, plan_->lookup.window.taps(), shape.splits, shape.tile_rows, arena);
  plan_->gemm.run(schedule, source, packed, {nullptr, bias, plan_->relu}, target, workspace, stream);
}

size_t output_rows_scratch_bytes(int capacity) { return kernels::generation_scratch_bytes(capacity); }

int find_output_rows(const Layer& layer, const Rows& input, int4* output, int capacity, void* scratch,
                     cudaStream_t stream) {
  const kernels::Generation generation{
      {input.coords, input.count}, window_of(layer.window), layer.transposed};
  const int32_t* found = kernels::generate_rows(generation, output, capacity, scratch, stream);
  int count = 0;
  kernels::check(cudaMemcpyAsync(&count, found, sizeof(count), cudaMemcpyDeviceToHost, stream),
                 "counting rows");
  kernels::check(cudaStreamSynchronize(stream), "counting rows");
  return count;
}

}  // namespace latticebench
