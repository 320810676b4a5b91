#include <cstring>

#include "reference/answer.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

Tensor copied_integers(const Shape& shape, const void* values) {
  Tensor tensor(Element::i32, shape);
  for_chunks(static_cast<int64_t>(tensor.bytes()), 16 * kElementGrain, [&](int64_t first, int64_t last) {
    std::memcpy(tensor.data() + first, static_cast<const std::byte*>(values) + first, last - first);
  });
  return tensor;
}

Tensor neighbour_table(const Adjacency& links, int taps) {
  Tensor table(Element::i32, {taps, links.count});
  auto* entries = table.as<int32_t>();
  for_chunks(links.count, rows_per_chunk(taps), [&](int64_t first, int64_t last) {
    for (int tap = 0; tap < taps; ++tap) std::fill_n(entries + tap * links.count + first, last - first, -1);
    for (int64_t row = first; row < last; ++row) {
      for (const Link& link : links[row]) entries[link.tap * links.count + row] = link.row;
    }
  });
  return table;
}

Tensor map_output(const Posed& posed, const OperandSpec& output) {
  const Layer& layer = posed.problem.layer;
  const EdgeMap& edges = *posed.edges;
  switch (output.role) {
    case Role::output_coords:
      return copied_integers(output.shape, posed.problem.output->coords.data());
    case Role::pairs:
      return copied_integers(output.shape, edges.by_tap().items.get());
    case Role::pair_starts:
      return tabulate(Element::i32, output.shape,
                      [&](int64_t tap) { return static_cast<double>(edges.by_tap().starts[tap]); });
    default:
      return neighbour_table(layer.layout == MapLayout::table ? edges.by_output() : edges.by_input(),
                             layer.window.taps());
  }
}

}  // namespace

ExpectedOutputs solve_map(const Posed& posed) {
  ExpectedOutputs outputs;
  for (const OperandSpec& output : outputs_of(posed.problem))
    outputs[output.role] = {map_output(posed, output)};
  return outputs;
}

}  // namespace lb::reference
