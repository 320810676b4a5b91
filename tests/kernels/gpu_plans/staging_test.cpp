#include <algorithm>
#include <numeric>

#include "core/layer.hpp"
#include "core/random.hpp"
#include "kernels/conv/gather_scatter/staging.hpp"
#include "support/catch.hpp"

namespace lb::staging_test {
namespace {

using namespace latticebench::kernels;

std::vector<int32_t> random_starts(Random& random) {
  std::vector<int32_t> starts(random.integer(2, 40));
  for (size_t tap = 1; tap < starts.size(); ++tap) {
    starts[tap] =
        starts[tap - 1] + static_cast<int32_t>(random.integer(0, 3) == 0 ? 0 : random.integer(1, 9000));
  }
  return starts;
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
    REQUIRE(staging.slot_count <= most_slots(taps, 9000, starts.back(), batching, 1024));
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

}  // namespace lb::staging_test
