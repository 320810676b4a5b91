// What the library gives a framework's layers, on either device.
#include <cstring>
#include <latticebench/batch_norm.hpp>
#include <latticebench/tuning.hpp>

#include "core/random.hpp"
#include "kernels/caller.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using latticebench::WeightOrder;

// The library's [taps, groups, in, out] in the framework's order.
std::vector<char> reordered(const std::vector<char>& weights, const Layer& layer, WeightOrder order) {
  const size_t size = size_of(layer.dtype), taps = layer.window.taps();
  const size_t in = layer.channels_in / layer.groups, out = layer.channels_out / layer.groups;
  std::vector<char> result(weights.size());
  for (size_t index = 0; index < weights.size() / size; ++index) {
    const size_t term = index / out / in / layer.groups * in + index / out % in;
    const size_t channel = index / out / in % layer.groups * out + index % out;
    const size_t place =
        order == WeightOrder::out_taps_in ? channel * taps * in + term : term * layer.channels_out + channel;
    std::memcpy(&result[place * size], &weights[index * size], size);
  }
  return result;
}

}  // namespace

TEST_CASE("every kernel runs on weights that were packed from a framework's order, at any address") {
  const auto device = open_library_device();
  if (!device) return;
  Random random(GENERATE(range(0, 32)));
  const auto draw = [&](std::initializer_list<int> values) {
    return values.begin()[random.integer(0, static_cast<int64_t>(values.size()) - 1)];
  };
  Layer layer = layer_of(Op::conv, draw({0, 1}) == 0 ? Pass::forward : Pass::dgrad,
                         static_cast<Dtype>(draw({0, 1, 2, 2, 3, 3})), 1, draw({1, 3, 3}), draw({1, 1, 2}));
  layer.groups = draw({1, 1, 2, 3});
  layer.channels_in = layer.groups * draw({1, 5, 8, 32, 72});
  layer.channels_out = layer.groups * draw({1, 7, 8, 32, 72});
  const auto order = static_cast<WeightOrder>(draw({0, 0, 1}));
  Caller caller(*device, reference::Poser().pose(layer, {.input = scattered_rows(200)}));

  const latticebench::Array plain = caller.arrays_for(latticebench::Conv(layer, caller.sites())).weights;
  std::vector<char> weights(
      shape_of(Role::weights, layer, 0, 0, 0).value_or(latticebench::ArrayShape{}).bytes());
  device->download(weights.data(), plain.data, weights.size());
  const int skipped = draw({0, 0, 1}) * size_of(layer.dtype);
  char* const stored = caller.allocate(weights.size() + skipped).as<char>() + skipped;
  device->upload(stored, reordered(weights, layer, order).data(), weights.size());

  const latticebench::Hardware hardware = current_hardware(device->info().kind);
  for (const latticebench::VariantInfo& variant : latticebench::variants()) {
    for (const std::string& config : configs(variant.name, layer, caller.sites(), hardware)) {
      const latticebench::Conv conv(layer, caller.sites(), {variant.name, config});
      latticebench::Arrays arrays = caller.arrays_for(conv);
      arrays.weights = caller.allocate(conv.parameter_scratch_bytes());
      conv.pack_parameters({{stored, output_element(layer.dtype)}, order}, arrays, caller.stream());
      conv.run(conv.build_map(caller.allocate(conv.map_bytes()), caller.stream()), arrays, caller.stream());
      CAPTURE(variant.name, config);
      REQUIRE(caller.mismatch(conv).empty());
    }
  }
}

TEST_CASE("maps count distinct rows, branch, forget their oldest parts, and give lent memory back") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer layer = layer_of(Op::conv, Pass::forward, Dtype::fp32, 4);
  Caller caller(*device, reference::Poser().pose(layer, {.input = scattered_rows(300)}));
  int held = 0, lent = 0;
  const auto counting = [&](int& count) {
    return [&](size_t bytes) {
      ++count;
      return std::shared_ptr<void>(caller.allocate(bytes).data, [&](void*) { --count; });
    };
  };
  latticebench::Maps maps(counting(held), caller.stream(), counting(lent));
  const latticebench::Rows rows = caller.sites().input;
  const latticebench::Array twice = caller.allocate(2 * sizeof(Coord) * rows.count);
  for (char* half : {twice.as<char>(), twice.as<char>() + twice.bytes / 2})
    device->copy(half, rows.coords, twice.bytes / 2);
  CHECK(maps.count_distinct(rows) == 300);
  CHECK(maps.count_distinct({twice.as<latticebench::int4>(), 450, rows.device}) == 300);
  CHECK(maps.count_distinct({nullptr, 0, rows.device}) == 0);

  const auto builds = [&](latticebench::Maps& from, int kernel) {
    const int before = held;
    from.layouts(layer_of(Op::conv, Pass::forward, Dtype::fp32, 4, kernel), caller.sites(), {.table = true});
    return held > before;
  };
  CHECK((builds(maps, 3) && builds(maps, 7) && !builds(maps, 3)));
  CHECK(lent == 0);
  const int before = held;
  {
    latticebench::Maps branch = maps.branch();
    CHECK((!builds(branch, 7) && builds(branch, 5)));
  }
  CHECK(held == before);
  maps.keep_latest("table", 1);
  CHECK(held == before - 1);
  CHECK((!builds(maps, 3) && builds(maps, 7)));
}

TEST_CASE("with no density given, the entry of the nearest rows wins") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer layer = layer_of(Op::conv, Pass::forward, Dtype::fp16, 32);
  const latticebench::Rows rows{nullptr, 9000, device->info().kind};
  const latticebench::Choice rule = choose_by_rule(layer, {rows, rows}, current_hardware(rows.device));
  const std::vector<std::string> names =
      configs(rule.variant, layer, {rows, rows}, current_hardware(rows.device));
  const std::vector<latticebench::TuningEntry> entries{{{layer, 9000, 3}, {rule.variant, names.at(0)}},
                                                       {{layer, 6000, 7}, {rule.variant, names.at(1)}}};
  CHECK(choose(entries, layer, {rows, rows}).config == names[0]);
  CHECK(choose(entries, layer, {rows, rows, 7}).config == names[1]);
}

TEST_CASE("parameters and a batch norm that cannot serve are refused by name") {
  using Catch::Contains;
  const auto device = open_library_device();
  if (!device) return;
  Layer layer = layer_of(Op::conv, Pass::forward, Dtype::fp16, 8);
  layer.scale_shift = true;
  Caller caller(*device, reference::Poser().pose(layer, {.input = scattered_rows(20)}));
  const latticebench::Conv conv(layer, caller.sites());
  const latticebench::Arrays arrays = caller.arrays_for(conv);
  const latticebench::Array room = caller.allocate(1 << 16);
  CHECK_THROWS_WITH(conv.pack_parameters({}, arrays, caller.stream()), Contains("the weights: is null"));
  CHECK_THROWS_WITH(conv.pack_parameters({{room.data, Element::i8}}, arrays, caller.stream()),
                    Contains("not f32"));
  CHECK_THROWS_WITH(conv.pack_parameters({{room.data}}, arrays, caller.stream()),
                    Contains("the mean: is null"));

  latticebench::TrainingNorm norm{device->info().kind, Dtype::fp16, 20, 8};
  CHECK_THROWS_WITH(norm.forward(room, room, room, room, caller.stream()), Contains("the mean: is null"));
  CHECK_THROWS_WITH(norm.backward(room, room, {room.data, 16}, room, room, room, caller.stream()),
                    Contains("grad_output: has 16 bytes"));
  norm.rows = 1;
  CHECK_THROWS_WITH(norm.workspace_bytes(), Contains("2 rows or more"));
}

}  // namespace lb::test
