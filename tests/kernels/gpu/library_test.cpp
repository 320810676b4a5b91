// What the library promises to programs with kernels, streams and threads of their own.
#include <algorithm>
#include <future>
#include <iostream>
#include <latticebench/tuning.hpp>
#include <latticebench/variants.hpp>

#include "core/result_json.hpp"
#include "core/stopwatch.hpp"
#include "device/cuda/handles.hpp"
#include "kernels/caller.hpp"
#include "kernels/conv/implicit/kernel.hpp"
#include "kernels/gpu/late_copy.hpp"
#include "stored_table.inc"
#include "support/gpu.hpp"

namespace lb::test {
namespace {

using latticebench::Array;
using latticebench::Arrays;
using latticebench::Conv;

cuda::OwnedStream side_stream() {
  cudaStream_t stream = nullptr;
  cuda::require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return cuda::OwnedStream(stream);
}

// Planning reads no coordinates.
latticebench::Sites unread_sites(int64_t rows_in, int64_t rows_out) {
  static const latticebench::int4 nowhere[2]{};
  return {{nowhere, static_cast<int>(rows_in)},
          {nowhere + (rows_in == rows_out ? 0 : 1), static_cast<int>(rows_out)}};
}

}  // namespace

std::unique_ptr<Device> open_library_device() { return gpu_or_skip(); }

TEST_CASE("a run waits for a caller's kernel that writes its map and packed weights") {
  const auto device = gpu_or_skip();
  if (!device) return;
  const std::string variant =
      GENERATE("implicit_wgmma", "implicit_resident", "implicit_mma", "implicit_wgrad_pairs",
               "implicit_wgrad_sorted", "implicit_wgrad_bundled");
  CAPTURE(variant);
  const Layer layer =
      layer_of(Op::conv, contains(variant, "wgrad") ? Pass::wgrad : Pass::forward, Dtype::fp16, 32);
  Caller caller(*device, reference::Poser().pose(layer, {scattered_rows(3000)}));
  const Conv conv(layer, caller.sites(), {variant});
  Arrays arrays = caller.arrays_for(conv);
  const size_t bytes = conv.map_bytes() + conv.packed_bytes();
  const Array block = caller.allocate(bytes), saved = caller.allocate(bytes);
  arrays.packed = block.as<char>() + conv.map_bytes();
  const latticebench::Map map = conv.build_map(block, caller.stream());
  conv.pack(arrays, caller.stream());
  // The first launch of a kernel loads it, which waits for the GPU.
  conv.run(map, arrays, caller.stream());
  caller.arrays_for(conv);
  device->copy(saved.data, block.data, bytes);
  device->fill(block.data, std::byte{0}, bytes);
  copy_late(block.data, saved.data, bytes, caller.stream());
  conv.run(map, arrays, caller.stream());
  CHECK(caller.mismatch(conv).empty());
}

TEST_CASE("two streams share one map, which no run changes, whatever their workspaces hold") {
  const auto device = gpu_or_skip();
  if (!device) return;
  const Layer layer = layer_of(Op::conv, Pass::forward, Dtype::fp16, 64);
  Caller caller(*device, reference::Poser().pose(layer, {scattered_rows(90'000)}));
  const Conv conv(layer, caller.sites(), {"implicit_wgmma"});
  const Arrays first = caller.arrays_for(conv);
  Arrays second = first;
  second.output = caller.allocate(first.output.bytes);
  second.workspace = caller.allocate(conv.workspace_bytes());
  device->copy(second.workspace.data, first.features.data,
               std::min(first.features.bytes, conv.workspace_bytes()));
  const Array block = caller.allocate(conv.map_bytes());
  const latticebench::Map map = conv.build_map(block, caller.stream());
  conv.pack(first, caller.stream());
  const std::vector<std::byte> built = bytes_at(*device, block);
  const cuda::OwnedStream one = side_stream(), other = side_stream();
  for (int round = 0; round < 10; ++round) {
    for (const Array output : {first.output, second.output}) device->fill(output.data, kPoison, output.bytes);
    device->synchronise();
    conv.run(map, first, one.get());
    conv.run(map, second, other.get());
    device->synchronise();
    REQUIRE((bytes_at(*device, first.output) == bytes_at(*device, second.output)));
  }
  CHECK(caller.mismatch(conv).empty());
  CHECK((bytes_at(*device, block) == built));
}

TEST_CASE("every kernel that is offered on binned rows gives the bits that it gives on sorted ones") {
  const auto device = gpu_or_skip();
  if (!device) return;
  const Layer layer =
      layer_of(Op::conv, Pass::forward, GENERATE(Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16),
               GENERATE(4, 16, 32, 64, 96, 256));
  Caller caller(*device, reference::Poser().pose(layer, {scattered_rows(1500)}));
  const auto output_of = [&](const latticebench::Choice& choice) {
    const Conv conv(layer, caller.sites(), choice);
    REQUIRE(conv.choice().config == choice.config);
    const Arrays arrays = caller.arrays_for(conv);
    conv.pack(arrays, caller.stream());
    conv.run(conv.build_map(caller.allocate(conv.map_bytes()), caller.stream()), arrays, caller.stream());
    return bytes_at(*device, arrays.output);
  };
  int compared = 0;
  for (const latticebench::VariantInfo& variant : latticebench::variants()) {
    for (const std::string& config :
         configs(variant.name, layer, caller.sites(), device->info().hardware())) {
      constexpr std::string_view kBinned = "binned";
      const size_t at = config.find(kBinned);
      if (at == std::string::npos) continue;
      // Every layer of three splits has a peeled order, and not all a sorted one.
      const char* other = config.ends_with("-3") ? "peeled" : "sorted";
      CAPTURE(config);
      CHECK((output_of({variant.name, config}) ==
             output_of({variant.name, std::string(config).replace(at, kBinned.size(), other)})));
      ++compared;
    }
  }
  CHECK((compared > 0 || device->info().code_architecture != 90));
}

TEST_CASE("two threads run one kernel with different needs of shared memory, or share cuBLAS") {
  const auto device = gpu_or_skip();
  if (!device) return;
  const latticebench::Choice choice =
      GENERATE(latticebench::Choice{"implicit_resident", "resident256x64d3-sorted"},
               latticebench::Choice{"gather_gemm_scatter"});
  const auto work = [&](const Conv& conv, Caller& caller) {
    const Arrays arrays = caller.arrays_for(conv);
    const latticebench::Map map = conv.build_map(caller.allocate(conv.map_bytes()), caller.stream());
    conv.pack(arrays, caller.stream());
    device->synchronise();
    return [=] {
      const cuda::OwnedStream stream = side_stream();
      for (int launch = 0; launch < 3000; ++launch) conv.run(map, arrays, stream.get());
    };
  };
  const Layer many = layer_of(Op::conv, Pass::forward, Dtype::fp16, 64),
              few = layer_of(Op::conv, Pass::forward, Dtype::fp16, 64, 2, 2);
  Caller of_many(*device, reference::Poser().pose(many, {scattered_rows(300)}));
  Caller of_few(*device, reference::Poser().pose(few, {scattered_rows(300)}));
  const Conv with_many(many, of_many.sites(), choice), with_few(few, of_few.sites(), choice);
  const auto run_many = work(with_many, of_many), run_few = work(with_few, of_few);
  auto other = std::async(std::launch::async, run_few);
  run_many();
  other.get();
  CHECK(of_many.mismatch(with_many).empty());
  CHECK(of_few.mismatch(with_few).empty());
}

TEST_CASE("an exported table gives each layer of the stored networks the kernel that the tool ran") {
  const auto device = gpu_or_skip();
  if (!device) return;
  if (device->info().name != latticebench_tuning::kDevice || device->info().code_architecture != 90) {
    return skip("the stored table is for another GPU");
  }
  for (const char* network : {"minkunet.json", "second.json", "centerpoint.json", "ptv3.json"}) {
    for (const Result& result :
         read_result_file(std::filesystem::path(LB_STORED_RESULTS) / network).results) {
      latticebench::Sites sites = unread_sites(result.rows_in, result.rows_out);
      sites.density = density_of(result.edges, result.rows_out);
      const Conv conv(result.layer, sites,
                      latticebench::choose(latticebench_tuning::kEntries, result.layer, sites));
      CAPTURE(result.id);
      CHECK(conv.choice().variant + "-" + conv.choice().config == result.config);
    }
  }
}

TEST_CASE("planning a layer on a new cloud takes under 5 us") {
  const auto device = gpu_or_skip();
  if (!device) return;
  const bool looks_up = GENERATE(false, true);
  const std::vector<Result> results = read_result_file(LB_STORED_RESULTS "/minkunet.json").results;
  std::vector<double> times(results.size(), 1e9);
  // A layer's batches lie far apart, so that one busy moment of the host cannot spoil them all.
  for (int batch = 0; batch < 9; ++batch) {
    for (size_t index = 0; index < results.size(); ++index) {
      constexpr int kClouds = 100;
      const Result& result = results[index];
      const Stopwatch elapsed;
      for (int more = 0; more < kClouds; ++more) {
        const latticebench::Sites sites = unread_sites(result.rows_in + more, result.rows_out + more);
        Conv(result.layer, sites,
             looks_up ? latticebench::choose(latticebench_tuning::kEntries, result.layer, sites)
                      : latticebench::Choice{});
      }
      times[index] = std::min(times[index], elapsed.seconds() * 1e6 / kClouds);
    }
  }
  std::ranges::sort(times);
  std::cout << "planning " << (looks_up ? "with the look-up" : "by the rule") << ": median "
            << times[times.size() / 2] << " us, most " << times.back() << " us\n";
  CHECK(times.back() < 5);
}

// It leaves the GPU unusable, so it runs alone.
TEST_CASE("a Hopper kernel traps where it was compiled for another architecture", "[.][portable]") {
  const auto device = gpu_or_skip();
  if (!device) return;
  if (device->info().code_architecture == 90) return skip("this GPU runs the Hopper code");
  using latticebench::kernels::GemmKernel;
  const auto& kernel = *std::ranges::find(latticebench::kernels::gemm_kernels(),
                                          latticebench::kernels::Engine::streamed, &GemmKernel::engine);
  kernel.launch({.schedule = {.rows = 1, .tile_rows = kernel.tile_rows, .tiles = 1},
                 .taps = 1,
                 .column_blocks = 1,
                 .panels = 1},
                nullptr);
  CHECK(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
}

}  // namespace lb::test
