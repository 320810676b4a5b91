#include "kernels/conv/implicit/choice.hpp"

#include <set>
#include <tuple>

#include "core/random.hpp"
#include "support/catch.hpp"

namespace lb::kernels {
namespace {

constexpr Gpu kHopper{90, 132, size_t{227} * 1024, size_t{50} << 20};
constexpr Gpu kTuring{75, 40, size_t{64} * 1024, size_t{4} << 20};

GemmProblem submanifold(int rows, int taps, int channels_in, int channels_out) {
  return {.weights = {.taps = taps, .channels_in = channels_in, .channels_out = channels_out},
          .source_rows = rows,
          .target_rows = rows};
}

}  // namespace

TEST_CASE("the built-in rule gives the layers of one level one schedule") {
  const int rows = GENERATE(6'000, 30'000, 100'000);
  std::set<std::tuple<Ordering, int, int>> schedules;
  for (const auto& [in, out] : {std::pair(128, 128), {192, 128}, {256, 128}, {128, 256}}) {
    const ScheduleShape schedule =
        gemm_choices(submanifold(rows, 27, in, out), {.edges = int64_t{rows} * 8}, kHopper).front().schedule;
    schedules.emplace(schedule.ordering, schedule.tile_rows, schedule.splits);
  }
  CHECK(schedules.size() == 1);
}

TEST_CASE("every fp16 layer has choices with distinct names that the GPU can run") {
  const Gpu gpu = GENERATE(kHopper, kTuring);
  Random random(11);
  const auto draw = [&](int least, int most) { return static_cast<int>(random.integer(least, most)); };
  for (int trial = 0; trial < 200; ++trial) {
    const GemmProblem problem =
        submanifold(draw(0, 1 << draw(0, 22)), draw(1, 125), draw(1, 600), draw(1, 600));
    const MapUse use{.edges = int64_t{problem.target_rows} * draw(1, problem.weights.taps),
                     .once = trial % 2 == 0};
    const std::vector<GemmChoice> choices = gemm_choices(problem, use, gpu);
    std::set<std::string> names;
    for (const GemmChoice& choice : choices) {
      REQUIRE(can_run(*choice.kernel, problem, gpu.architecture, gpu.shared_bytes));
      REQUIRE(choice.estimated_us > 0);
      names.insert(choice.config);
    }
    REQUIRE(!choices.empty());
    REQUIRE(names.size() == choices.size());
  }
}

}  // namespace lb::kernels
