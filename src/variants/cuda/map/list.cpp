#include <algorithm>

#include "kernels/map/brick.hpp"
#include "kernels/map/hash.hpp"
#include "kernels/map/pairs.hpp"
#include "kernels/map/search.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/map/sites.hpp"

namespace lb::cuda {
namespace {

struct TableBuilder {
  size_t (*scratch_bytes)(const kernels::Lookup&);
  void (*build)(const kernels::Lookup&, int32_t* entries, void* scratch, cudaStream_t);
};

// Everything from the coordinates on is inside launch(); no map product is used.
class MapPlan : public Plan {
 public:
  MapPlan(PlanContext& context, TableBuilder builder)
      : builder_(builder),
        layer_(context.layer()),
        edges_(static_cast<int>(context.problem().edges)),
        input_(input_rows(context)),
        output_{nullptr, static_cast<int>(context.problem().rows_out())},
        stream_(stream_of(context)) {
    if (!layer_.generates_rows()) output_ = output_rows(context);
    kernels::Arena arena;
    carve(arena);
    traits_.workspace_bytes = arena.bytes();
  }

  void launch(const Buffers& buffers) override {
    kernels::Arena arena(buffers.workspace);
    const Workspace workspace = carve(arena);
    if (layer_.generates_rows()) {
      auto* coords = buffers.get<int4>(Role::output_coords);
      kernels::generate_rows(generation_of(layer_, input_), coords, output_.count, workspace.scratch,
                             stream_);
      output_.coords = coords;
    }
    const bool lists_pairs = layer_.layout == MapLayout::pairs;
    builder_.build(lookup(), lists_pairs ? workspace.table : buffers.get<int32_t>(Role::table),
                   workspace.scratch, stream_);
    if (!lists_pairs) return;
    kernels::build_pair_lists({workspace.table, output_.count, layer_.window.taps()},
                              buffers.get<int2>(Role::pairs), buffers.get<int32_t>(Role::pair_starts), edges_,
                              workspace.scratch, stream_);
  }

 private:
  struct Workspace {
    int32_t* table;
    char* scratch;  // of each step in turn
  };

  kernels::Lookup lookup() const {
    const Direction direction =
        layer_.layout == MapLayout::reversed ? Direction::reversed : Direction::gather;
    return lookup_between(layer_, input_, output_, direction);
  }

  Workspace carve(kernels::Arena& arena) const {
    const bool lists_pairs = layer_.layout == MapLayout::pairs;
    const size_t entries = lists_pairs ? static_cast<size_t>(output_.count) * layer_.window.taps() : 0;
    const size_t scratch =
        std::max({builder_.scratch_bytes(lookup()), lists_pairs ? kernels::pair_scratch_bytes() : 0,
                  layer_.generates_rows() ? kernels::generation_scratch_bytes(output_.count) : 0});
    return {arena.take<int32_t>(entries), arena.take<char>(scratch)};
  }

  TableBuilder builder_;
  Layer layer_;
  int edges_;
  kernels::RowSet input_;
  kernels::RowSet output_;
  cudaStream_t stream_;
};

class MapVariant : public Variant {
 public:
  MapVariant(std::string name, std::string summary, TableBuilder builder)
      : Variant({std::move(name),
                 DeviceKind::cuda,
                 std::move(summary),
                 {Op::map},
                 {Pass::forward, Pass::one_shot},
                 {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8}}),
        builder_(builder) {}

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    return std::make_unique<MapPlan>(context, builder_);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& /*device*/) const override {
    return problem.layer.layout == MapLayout::pairs ? pair_list_obstacle(problem) : std::nullopt;
  }

 private:
  TableBuilder builder_;
};

}  // namespace
}  // namespace lb::cuda

namespace lb {

void add_map_variants(VariantList& list) {
  const auto add = [&](const char* name, const char* summary, cuda::TableBuilder builder) {
    list.push_back(std::make_shared<cuda::MapVariant>(name, summary, builder));
  };
  add("map_brick", "hashed 4x4x4 bricks of occupancy bits, at most eight probes per row for small windows",
      {kernels::brick_scratch_bytes, kernels::build_table_by_bricks});
  add("map_hash", "one hash probe per row and tap",
      {kernels::hash_scratch_bytes, kernels::build_table_by_hash});
  add("map_sorted", "one binary search of the sorted rows per row and column of taps",
      {kernels::search_scratch_bytes, kernels::build_table_by_search});
}

}  // namespace lb
