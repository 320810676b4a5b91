#include <algorithm>

#include "kernels/map/parts.hpp"

namespace latticebench::kernels {
namespace {

// Everything from the coordinates on is inside a run, which uses no map part.
class TableFamily final : public Family {
 public:
  TableFamily(VariantInfo info, TableBuilder builder) : Family(std::move(info)), builder_(builder) {}

  const char* obstacle(const Task& task) const override {
    return task.layer.layout == MapLayout::pairs ? pair_list_obstacle(task) : nullptr;
  }

  void execute(Call& call) const override {
    const Task& task = call.task;
    const Layer& layer = call.layer;
    const MapBuilders& builders = map_builders(task.hardware.kind);
    const bool generates = layer.generates_rows(), lists_pairs = layer.layout == MapLayout::pairs;
    auto* generated = call.arrays.output_coords.as<int4>();
    const RowSet input = input_rows(task),
                 output{generates ? generated : task.sites.output.coords, task.rows_out};
    const Lookup lookup = lookup_between(
        layer, input, output, layer.layout == MapLayout::reversed ? Direction::reversed : Direction::gather);
    const int taps = layer.window.taps();
    auto* entries = lists_pairs ? call.workspace.take<int32_t>(static_cast<size_t>(output.count) * taps)
                                : call.arrays.table.as<int32_t>();
    char* scratch = call.workspace.take<char>(  // of each step in turn
        std::max({builder_.scratch_bytes(lookup), lists_pairs ? builders.pair_scratch_bytes() : 0,
                  generates ? builders.generation_scratch_bytes(output.count) : 0}));
    if (!call.runs()) return;
    if (generates)
      builders.generate_rows(generation_of(layer, input), generated, output.count, scratch, call.stream);
    builder_.build(lookup, entries, scratch, call.stream);
    if (!lists_pairs) return;
    builders.build_pair_lists({entries, output.count, taps}, call.arrays.pairs.as<int2>(),
                              call.arrays.pair_starts.as<int32_t>(), static_cast<int>(task.most_edges),
                              scratch, call.stream);
  }

 private:
  TableBuilder builder_;
};

}  // namespace

void add_table_family(Families& families, DeviceKind device, const char* name, const char* summary,
                      TableBuilder builder) {
  families.push_back(std::make_unique<TableFamily>(
      VariantInfo{name, device, summary, {Op::map}, {Pass::forward, Pass::one_shot}, every_dtype()},
      builder));
}

}  // namespace latticebench::kernels
