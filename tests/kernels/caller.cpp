#include "kernels/caller.hpp"

#include <cmath>
#include <set>

#include "core/random.hpp"
#include "support/catch.hpp"
#include "sweep/layer_keys.hpp"

namespace lb::test {

SharedRows scattered_rows(int count, uint64_t seed) {
  Random random(seed);
  const auto side = static_cast<int64_t>(std::cbrt(1.5 * count));
  const auto draw = [&](int64_t most) { return static_cast<int32_t>(random.integer(0, most)); };
  std::set<Coord> seen;
  std::vector<Coord> coords;
  while (std::ssize(coords) < count) {
    const Coord coord{draw(1), draw(side), draw(side), draw(side) - 3};
    if (seen.insert(coord).second) coords.push_back(coord);
  }
  return make_rows(std::move(coords), 2);
}

std::vector<std::byte> bytes_at(Device& device, latticebench::Array array) {
  std::vector<std::byte> bytes(array.bytes);
  device.download(bytes.data(), array.data, array.bytes);
  return bytes;
}

Layer layer_of(Op op, Pass pass, Dtype dtype, int channels, int kernel, int stride) {
  Layer layer = bare_layer(op, pass, op == Op::map ? 1 : channels);
  layer.dtype = dtype;
  if (!layer.has_kernel_map()) return layer;
  if (op == Op::trilinear_upsample) kernel = 2 * stride - 1;
  const Axes axes{kernel, kernel, kernel};
  layer.window = {axes, {stride, stride, stride}, default_padding(axes, {1, 1, 1})};
  layer.support = layer.is_transposed() ? Support::generate : default_support(layer);
  return layer;
}

Caller::Caller(Device& device, const reference::Posed& posed)
    : device_(&device),
      host_inputs_(reference::make_fill(posed, reference::Fill::real, {}, 1)),
      answer_(reference::solve(posed, host_inputs_, reference::Fill::real)),
      inputs_(device, host_inputs_),
      outputs_(device, outputs_of(posed.problem)),
      context_(device, store_, posed.problem),
      sites_(context_.sites()) {
  const Layer& layer = posed.problem.layer;
  sites_.input.id = sites_.output.id = 0;
  sites_.density = latticebench::kUnknown;
  if (layer.op != Op::map) sites_.most_edges = latticebench::kUnknown;
  if (layer.op != Op::voxelize && !layer.generates_rows()) return;
  const int capacity = sites_.output.count + 5;
  auto* rows = allocate(capacity * sizeof(Coord)).as<latticebench::int4>();
  const int found =
      layer.op == Op::voxelize
          ? find_output_rows(sites_.points, rows, capacity,
                             allocate(output_rows_scratch_bytes(sites_.points, capacity)), stream())
          : find_output_rows(layer, sites_.input, rows, capacity,
                             allocate(latticebench::output_rows_scratch_bytes(capacity)), stream());
  REQUIRE(found == sites_.output.count);
  sites_.output.coords = rows;
}

latticebench::Array Caller::allocate(size_t bytes) {
  return {buffers_.emplace_back(*device_, bytes).data(), bytes};
}

latticebench::Arrays Caller::arrays_for(const latticebench::Conv& conv) {
  latticebench::Arrays arrays{.packed = allocate(conv.packed_bytes()),
                              .workspace = allocate(conv.workspace_bytes())};
  outputs_.poison();
  inputs_.bind(arrays);
  outputs_.bind(arrays);
  return arrays;
}

std::string Caller::mismatch(const latticebench::Conv& conv) {
  device_->synchronise();
  for (const Buffer& buffer : buffers_) {
    if (const auto damage = buffer.guard_damage()) return *damage;
  }
  outputs_.check_guards();
  Operands outputs;
  outputs_.download(outputs);
  return reference::judge(*answer_, outputs, conv.traits().numerics).mismatch.value_or("");
}

std::string Caller::mismatch_of_run(const latticebench::Conv& conv) {
  const auto kept = std::ssize(buffers_);
  const latticebench::Arrays arrays = arrays_for(conv);
  const latticebench::Map map = conv.build_map(allocate(conv.map_bytes()), stream());
  conv.pack(arrays, stream());
  conv.run(map, arrays, stream());
  std::string found = mismatch(conv);
  buffers_.erase(buffers_.begin() + kept, buffers_.end());
  return found;
}

}  // namespace lb::test
