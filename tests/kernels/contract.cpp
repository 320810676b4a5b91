// What the installed interface promises, on either device.
#include <latticebench/tuning.hpp>
#include <set>

#include "core/random.hpp"
#include "kernels/caller.hpp"
#include "support/catch.hpp"
#include "sweep/case_id.hpp"

namespace lb::test {
namespace {

using latticebench::Array;
using latticebench::Choice;
using latticebench::Conv;

SharedPoints scattered_points() {
  Random random(3);
  Points points{.batches = 2, .voxel = {0.5, 0.5, 2}};
  for (int i = 0; i < 500; ++i) {
    points.positions.push_back({3 * random.real(), 3 * random.real(), 9 * random.real() - 4});
    points.batch.push_back(i % 2);
  }
  return std::make_shared<const Points>(std::move(points));
}

reference::Posed posed_on(const Layer& layer, const SharedRows& rows = scattered_rows(300)) {
  return reference::Poser().pose(layer, {.input = rows, .points = scattered_points()});
}

std::vector<Layer> every_kind_of_layer() {
  std::vector<Layer> layers;
  for (size_t op = 0; op < names_of(Op{}).size(); ++op) {
    for (const Pass pass : {Pass::forward, Pass::dgrad, Pass::wgrad}) {
      for (const Dtype dtype : {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8}) {
        Layer layer = layer_of(static_cast<Op>(op), pass, dtype, 16, 3, 2);
        if (why_invalid(layer)) continue;
        layer.bias = layer.relu = layer.is_conv();
        layers.push_back(layer);
        if (layer.op != Op::conv) continue;
        const size_t first_conv = layers.size() - 1;
        layers.push_back(layer_of(Op::conv, pass, dtype, 4));
        layers.push_back(layer_of(Op::conv, pass, dtype, 24, 1));
        layers.push_back(layer_of(Op::conv, pass, dtype, 8));
        layers.back().groups = 8;
        for (size_t i = first_conv, end = layers.size(); pass == Pass::forward && i < end; ++i) {
          Layer fused = layers[i];
          fused.scale_shift = fused.residual = true;
          layers.push_back(fused);
        }
      }
    }
  }
  return layers;
}

latticebench::Allocator counting_allocator(Caller& caller, int& count) {
  return [&](size_t bytes) {
    ++count;
    return std::shared_ptr<void>(caller.allocate(bytes).data, [](void* /*memory*/) {});
  };
}

}  // namespace

// The real fill's tf32 values are unrounded, so a variant that cut them off or kept them whole would fail.
TEST_CASE("every operator, pass, dtype and variant runs in the caller's memory, with no count of edges") {
  const auto device = open_library_device();
  if (!device) return;
  const latticebench::Hardware hardware = current_hardware(device->info().kind);
  std::set<std::string> ran;
  for (const Layer& layer : every_kind_of_layer()) {
    Caller caller(*device, posed_on(layer));
    CAPTURE(layer_label(layer), name_of(layer.dtype), name_of(layer.pass));
    const Conv by_rule(layer, caller.sites());
    CHECK(by_rule.choice().config == choose_by_rule(layer, caller.sites(), hardware).config);
    CHECK(caller.mismatch_of_run(by_rule).empty());
    for (const latticebench::VariantInfo& variant : latticebench::variants()) {
      if (why_unsupported(variant.name, layer, caller.sites(), hardware)) continue;
      const Choice last{variant.name, configs(variant.name, layer, caller.sites(), hardware).back()};
      const Conv conv(layer, caller.sites(), last);
      CAPTURE(last.variant, last.config);
      CHECK((conv.choice().variant == last.variant && conv.choice().config == last.config));
      CHECK_THAT(caller.mismatch_of_run(conv), Catch::Matchers::Equals(""));
      ran.insert(variant.name);
    }
  }
  const bool runs_all = hardware.kind == DeviceKind::cpu || hardware.code_architecture == 90;
  for (const latticebench::VariantInfo& variant : latticebench::variants()) {
    if (runs_all && variant.device == hardware.kind) CHECK(ran.contains(variant.name));
  }
}

TEST_CASE("tf32 inputs reach the library unrounded") {
  const Operands inputs = reference::make_fill(posed_on(layer_of(Op::conv, Pass::forward, Dtype::tf32, 8)),
                                               reference::Fill::real, {}, 1);
  for (const Role role : {Role::features, Role::weights}) {
    const Tensor& tensor = inputs.at(role);
    CHECK(std::count_if(tensor.as<uint32_t>(), tensor.as<uint32_t>() + tensor.size(),
                        [](uint32_t bits) { return (bits & 0x1FFF) != 0; }) > tensor.size() / 2);
  }
}

TEST_CASE("the padding follows the kernel and the dilation, as in a sweep") {
  const auto device = open_library_device();
  if (!device) return;
  const auto [kernel, stride, dilation] =
      GENERATE(std::array{1, 1, 1}, std::array{5, 1, 1}, std::array{3, 1, 2}, std::array{2, 2, 1});
  Layer spelt = layer_of(Op::conv, Pass::forward, Dtype::fp16, 8, kernel, stride);
  spelt.window.dilation = {dilation, dilation, dilation};
  const int padding = kernel % 2 * dilation * (kernel / 2);
  spelt.window.padding = {padding, padding, padding};
  Caller caller(*device, posed_on(spelt));
  Layer typed;
  typed.channels_in = typed.channels_out = 8;
  typed.window.kernel = spelt.window.kernel;
  typed.window.stride = spelt.window.stride;
  typed.window.dilation = spelt.window.dilation;
  CHECK(caller.mismatch_of_run(Conv(typed, caller.sites())).empty());
}

TEST_CASE("trilinear upsampling takes its whole window from the stride") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer spelt = layer_of(Op::trilinear_upsample, Pass::forward, Dtype::fp32, 8, 3, 2);
  Caller caller(*device, posed_on(spelt));
  Layer typed = spelt;
  typed.window = {.kernel = {5, 5, 5}, .stride = {2, 2, 2}, .padding = {0, 0, 0}, .dilation = {3, 3, 3}};
  CHECK(caller.mismatch_of_run(Conv(typed, caller.sites())).empty());
}

TEST_CASE("the short calls run any variant's forward pass and dgrad, with a bias or without") {
  const auto device = open_library_device();
  if (!device) return;
  Layer layer = layer_of(Op::conv_transposed, GENERATE(Pass::forward, Pass::dgrad),
                         GENERATE(Dtype::fp32, Dtype::tf32, Dtype::fp16), 8, 2, 2);
  layer.groups = GENERATE(1, 8);
  layer.bias = layer.groups == 1;
  Caller caller(*device, posed_on(layer));
  const Layer typed{8, 8, layer.dtype, {{2, 2, 2}, {2, 2, 2}}, layer.pass, true, layer.groups};
  const Conv conv(typed, caller.sites());
  const latticebench::Arrays arrays = caller.arrays_for(conv);
  void* map = caller.allocate(conv.map_bytes()).data;
  conv.build_map(map, caller.stream());
  conv.pack(arrays.weights.data, arrays.packed.data, caller.stream());
  const bool backward = layer.is_backward();
  conv.run(map, arrays.packed, backward ? arrays.grad_output : arrays.features, arrays.bias,
           backward ? arrays.grad_features : arrays.output, arrays.workspace, caller.stream());
  CHECK(caller.mismatch(conv).empty());
}

TEST_CASE("a level's maps serve both gradients, other widths and the inverse layer") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer down = layer_of(Op::conv, Pass::forward, Dtype::fp32, 8, 2, 2);
  Caller caller(*device, posed_on(down));
  const latticebench::Sites sites = caller.sites();
  int allocations = 0;
  latticebench::Maps maps(counting_allocator(caller, allocations), caller.stream());
  const Choice by_table{"direct"};
  const auto adds_parts = [&](Layer layer, Pass pass, const latticebench::Sites& rows) {
    layer.pass = pass;
    const int before = allocations;
    Conv(layer, rows, by_table).build_map(maps);
    return allocations > before;
  };
  CHECK(adds_parts(down, Pass::forward, sites));
  CHECK(adds_parts(down, Pass::dgrad, sites));
  const Layer up{.channels_in = 5, .channels_out = 3, .window = down.window, .transposed = true};
  for (const Pass pass : {Pass::forward, Pass::dgrad})
    CHECK_FALSE(adds_parts(up, pass, {sites.output, sites.input}));
  CHECK_FALSE(adds_parts(layer_of(Op::conv, Pass::forward, Dtype::bf16, 3, 2, 2), Pass::forward, sites));
  CHECK(Conv(up, {sites.output, sites.input}, by_table)
            .shares_map_with(Conv(layer_of(Op::conv, Pass::dgrad, Dtype::fp32, 8, 2, 2), sites, by_table)));
  CHECK_FALSE(Conv(up, {sites.output, sites.input}, by_table).shares_map_with(Conv(down, sites, by_table)));

  const Conv conv(down, sites, by_table);
  const latticebench::Arrays arrays = caller.arrays_for(conv);
  conv.pack(arrays, caller.stream());
  conv.run(conv.build_map(maps), arrays, caller.stream());
  CHECK(caller.mismatch(conv).empty());
}

TEST_CASE("a caller who gives a capacity needs no count: fillers have no edges, and join no batch item") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer pool = layer_of(Op::sum_pool, Pass::forward, Dtype::fp32, 1, 2, 2);
  Caller caller(*device, posed_on(pool));
  const int capacity = caller.sites().input.count;
  const auto floats = [&](const std::vector<float>& values) {
    const Array array = caller.allocate(values.size() * sizeof(float));
    device->upload(array.data, values.data(), array.bytes);
    return array;
  };
  const auto run = [&](const Layer& layer, const latticebench::Sites& sites, latticebench::Arrays arrays) {
    const Conv conv(layer, sites);
    arrays.workspace = caller.allocate(conv.workspace_bytes());
    const Array result =
        caller.allocate(sizeof(float) * (layer.is_backward() ? sites.input : sites.output).count);
    arrays.output = arrays.grad_features = result;
    conv.run(conv.build_map(caller.allocate(conv.map_bytes()), caller.stream()), arrays, caller.stream());
    std::vector<float> values(result.bytes / sizeof(float));
    device->download(values.data(), result.data, result.bytes);
    return values;
  };
  latticebench::Rows rows = caller.sites().input;
  std::vector<float> counts(capacity, 1);
  for (int level = 0; level < 2; ++level) {
    auto* coarse = caller.allocate(capacity * sizeof(Coord)).as<latticebench::int4>();
    enqueue_output_rows(pool, rows, coarse, capacity,
                        caller.allocate(latticebench::output_rows_scratch_bytes(capacity)), caller.stream());
    Layer given = pool;
    given.support = Support::target;
    const latticebench::Sites sites{rows, {coarse, capacity, rows.device}};
    counts = run(given, sites, {.features = floats(counts)});
    rows = sites.output;
  }
  CHECK(counts.back() == 0);
  counts.back() = 1000;
  const latticebench::Sites items{rows, {nullptr, 2}};
  const std::vector<float> totals = run(bare_layer(Op::global_sum_pool), items, {.features = floats(counts)});
  CHECK(totals[0] + totals[1] == static_cast<float>(capacity));
  const std::vector<float> gradient =
      run(bare_layer(Op::global_sum_pool, Pass::dgrad), items, {.grad_output = floats({3, 4})});
  CHECK((gradient.front() == 3 && gradient.back() == 0));
}

TEST_CASE("a bad layer, or a null, misaligned or short array, is refused by name") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer layer = layer_of(Op::conv, Pass::forward, Dtype::tf32, 8);
  Caller caller(*device, posed_on(layer));
  const auto planning = [&](const auto& spoil) {
    Layer spoilt = layer;
    latticebench::Sites sites = caller.sites();
    spoil(spoilt, sites);
    return message_of([&] { Conv(spoilt, sites); });
  };
  CHECK(contains(planning([](Layer& l, auto&) { l.channels_in = 0; }), "channels"));
  CHECK(contains(planning([](Layer& l, auto&) { l.groups = 3; }), "3 groups do not divide"));
  CHECK(contains(planning([](Layer& l, auto&) { l.window.stride.y = 0; }), "stride"));
  CHECK(contains(planning([](Layer& l, auto&) {
                   l.window = {{INT32_MAX, INT32_MAX, 3}};
                 }),
                 "taps is past the limit"));
  CHECK(contains(planning([](Layer& l, auto&) { l.op = Op::max_pool, l.transposed = true; }), "transposed"));
  CHECK(contains(planning([](Layer& l, auto&) { l.pass = Pass::dgrad, l.dtype = Dtype::fp8; }),
                 "forward only"));
  CHECK(contains(planning([](Layer&, auto& sites) { sites.input.count = -1; }), "negative"));
  CHECK(contains(planning([](Layer&, auto& sites) { sites.output.count = latticebench::kMostRows + 1; }),
                 "past the limit of 250000000"));
  CHECK(planning([](Layer&, auto& sites) { sites.output.coords = nullptr; }) == "the output rows: is null");

  const Conv conv(layer, caller.sites());
  const latticebench::Arrays good = caller.arrays_for(conv);
  const Array block = caller.allocate(conv.map_bytes());
  const latticebench::Map map = conv.build_map(block, caller.stream());
  const auto running = [&](Array latticebench::Arrays::*member, Array value) {
    latticebench::Arrays arrays = good;
    arrays.*member = value;
    return message_of([&] {
      conv.pack(arrays, caller.stream());
      conv.run(map, arrays, caller.stream());
    });
  };
  using latticebench::Arrays;
  CHECK(running(&Arrays::features, nullptr) == "features: is null");
  CHECK(running(&Arrays::weights, good.weights.as<char>() + 4) == "weights: is not aligned to 16 bytes");
  CHECK(running(&Arrays::output, {good.output.data, 9599}) == "output: has 9599 bytes, and needs 9600");
  CHECK(running(&Arrays::bias, {good.features.data, 4}) == "bias: has 4 bytes, and needs 32");
  CHECK(contains(running(&Arrays::packed, {good.packed.data, 16}), "packed: has 16 bytes"));
  CHECK(running(&Arrays::workspace, nullptr) == "workspace: is null");
  CHECK(contains(message_of([&] { conv.build_map({block.data, 1}, caller.stream()); }), "map: has 1 bytes"));
  CHECK(contains(message_of([&] { conv.run(latticebench::Map{}, good, caller.stream()); }),
                 "built for another layer"));
  CHECK(message_of([&] {
          find_output_rows(layer, caller.sites().input, block.as<latticebench::int4>(), 1, nullptr, nullptr);
        }) == "scratch: is null");
}

TEST_CASE("a scale, a shift and a residual are read only if the layer has them, and then required") {
  const auto device = open_library_device();
  if (!device) return;
  Layer layer = layer_of(Op::conv, Pass::forward, Dtype::fp32, 8);
  Caller plain(*device, posed_on(layer));
  const Conv bare(layer, plain.sites());
  latticebench::Arrays spare = plain.arrays_for(bare);
  spare.channel_scale = spare.channel_shift = spare.residual = spare.features;
  bare.pack(spare, plain.stream());
  bare.run(bare.build_map(plain.allocate(bare.map_bytes()), plain.stream()), spare, plain.stream());
  CHECK(plain.mismatch(bare).empty());

  layer.scale_shift = layer.residual = true;
  Caller caller(*device, posed_on(layer));
  const Conv conv(layer, caller.sites());
  const latticebench::Map map = conv.build_map(caller.allocate(conv.map_bytes()), caller.stream());
  for (const Role role : {Role::channel_scale, Role::channel_shift, Role::residual}) {
    latticebench::Arrays arrays = caller.arrays_for(conv);
    arrays[role] = nullptr;
    CHECK(message_of([&] { conv.run(map, arrays, caller.stream()); }) == name_of(role) + ": is null");
  }
  layer.pass = Pass::dgrad;
  CHECK(contains(message_of([&] { Conv(layer, caller.sites()); }), "forward only"));
}

TEST_CASE("a table's nearest entry that can run is chosen, for given rows too") {
  const auto device = open_library_device();
  if (!device) return;
  const Layer layer = layer_of(Op::conv, Pass::wgrad, Dtype::fp32, 8, 2, 2);
  const Caller caller(*device, posed_on(layer));
  const latticebench::TuningKey key = latticebench::TuningKey::of(layer, caller.sites());
  CHECK(key.density * static_cast<double>(key.rows) == Approx(300));
  const Choice runnable = device->info().kind == DeviceKind::cpu ? Choice{"cpu_gather_gemm", "block64"}
                                                                 : Choice{"direct", "tile32"};
  const std::vector<latticebench::TuningEntry> entries{{key, {"a_plugin", "default"}},
                                                       {key, {runnable.variant, "gone"}},
                                                       {{layer, 2 * key.rows, key.density}, runnable}};
  const Layer typed{8, 8, Dtype::fp32, {{2, 2, 2}, {2, 2, 2}}, Pass::wgrad};
  CHECK(Conv(typed, caller.sites(), choose(entries, typed, caller.sites())).choice().config ==
        runnable.config);
  CHECK(choose(std::vector{entries[0], entries[1]}, typed, caller.sites()).variant.empty());
}

}  // namespace lb::test
