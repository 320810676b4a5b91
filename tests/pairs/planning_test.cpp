#include <algorithm>
#include <numeric>
#include <set>

#include "core/random.hpp"
#include "support/catch.hpp"
#include "variants/cuda/pairs/staging.hpp"
#include "variants/cuda/pairs/wgrad.hpp"

namespace lb::cuda {
namespace {

std::vector<int32_t> random_starts(Random& random) {
  std::vector<int32_t> starts(random.integer(2, 40));
  for (size_t tap = 1; tap < starts.size(); ++tap) {
    starts[tap] =
        starts[tap - 1] + static_cast<int32_t>(random.integer(0, 3) == 0 ? 0 : random.integer(1, 9000));
  }
  return starts;
}

Problem wgrad_problem(int rows, int channels_in, int channels_out, Dtype dtype) {
  const SharedRows cloud = make_rows(std::vector<Coord>(rows));
  return {.layer = {.channels_in = channels_in,
                    .channels_out = channels_out,
                    .dtype = dtype,
                    .window = {.kernel = {3, 3, 3}, .padding = {1, 1, 1}},
                    .pass = Pass::wgrad},
          .input = cloud,
          .output = cloud,
          .edges = 9 * int64_t{rows}};
}

DeviceInfo gpu_running(int architecture) {
  return {.kind = DeviceKind::cuda,
          .compute_capability = 90,
          .code_architecture = architecture,
          .processors = 132};
}

}  // namespace

TEST_CASE("staging gives every pair a slot of its own, in a batch that multiplies it") {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const std::vector<int32_t> starts = random_starts(random);
    const int taps = static_cast<int>(starts.size()) - 1;
    const int identity = static_cast<int>(random.integer(-1, taps - 1));
    const auto batching = static_cast<Batching>(round % 3);
    const Staging staging = stage_taps(starts, identity, batching, 1024);

    std::vector<int> unstaged(taps);
    for (int tap = 0; tap < taps; ++tap) unstaged[tap] = starts[tap + 1] - starts[tap];
    int64_t next_slot = 0;
    for (const TapBatch& batch : staging.batches) {
      for (int member = 0; member < batch.taps; ++member, next_slot += batch.rows) {
        const int tap = batch.first_tap + member * batch.tap_step;
        REQUIRE(staging.slots.first[tap] == next_slot);
        REQUIRE((unstaged[tap] > 0 && unstaged[tap] <= batch.rows));
        REQUIRE((tap == identity) == (next_slot >= staging.gathered_slots));
        unstaged[tap] = 0;
      }
    }
    REQUIRE(next_slot == staging.slot_count);
    REQUIRE(std::accumulate(unstaged.begin(), unstaged.end(), 0) == 0);
    if (batching == Batching::per_tap) REQUIRE(staging.slot_count == starts.back());
  }
}

TEST_CASE("the identity tap follows the padding and the dilation") {
  Layer layer{.channels_in = 1,
              .channels_out = 1,
              .dtype = Dtype::fp32,
              .window = {.kernel = {3, 3, 3}, .padding = {2, 2, 2}, .dilation = {2, 2, 2}}};
  CHECK(identity_tap(layer) == 13);
  layer.window.padding = {0, 2, 4};
  CHECK(identity_tap(layer) == 5);
  layer.window.padding = {1, 2, 2};
  CHECK(identity_tap(layer) == -1);
  layer.window.padding = {2, 2, 2};
  layer.support = Support::cover;
  CHECK(identity_tap(layer) == -1);
}

TEST_CASE("weight gradient choices have distinct names, and use wgmma only where it runs") {
  Random random(2);
  for (int round = 0; round < 300; ++round) {
    const auto channels = [&] { return static_cast<int>(random.integer(1, 1 << random.integer(1, 10))); };
    const auto dtype = static_cast<Dtype>(random.integer(0, 3));
    const Problem problem =
        wgrad_problem(static_cast<int>(random.integer(0, 5000)), channels(), channels(), dtype);
    const int architecture = std::array{80, 90, 100, 120}[round % 4];
    const bool has_wgmma = architecture == 90 && (dtype == Dtype::fp16 || dtype == Dtype::bf16);
    const auto choices =
        wgrad_choices(static_cast<WgradEdges>(round % 3), problem, gpu_running(architecture));
    std::set<std::string> names;
    for (const WgradChoice& choice : choices) {
      REQUIRE(names.insert(choice.config()).second);
      REQUIRE((choice.waves >= 1 && choice.bands(problem) >= 1));
    }
    const auto is_wgmma = [](const WgradChoice& choice) {
      return choice.tile.engine == kernels::WgradEngine::wgmma;
    };
    REQUIRE(std::ranges::any_of(choices, is_wgmma) == has_wgmma);
  }
}

TEST_CASE("the default weight gradient suits the layer, and declines what it cannot run") {
  const auto tile_for = [](int channels_in, int channels_out) {
    const auto choice =
        default_wgrad_choice(wgrad_problem(100, channels_in, channels_out, Dtype::fp16), gpu_running(90));
    return std::pair(choice->tile.in, choice->tile.out);
  };
  CHECK(tile_for(64, 64) == std::pair(64, 64));
  CHECK(tile_for(96, 96) == std::pair(128, 128));
  CHECK(tile_for(256, 128) == std::pair(256, 128));

  Problem problem = wgrad_problem(100, 64, 64, Dtype::bf16);
  CHECK_FALSE(default_wgrad_choice(problem, gpu_running(75)));
  problem.layer.groups = 2;
  CHECK_FALSE(default_wgrad_choice(problem, gpu_running(90)));
}

}  // namespace lb::cuda
