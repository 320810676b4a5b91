#include <algorithm>
#include <set>
#include <sstream>

#include "conform/conform.hpp"
#include "core/random.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using ConfigsOf = std::function<std::vector<std::string>(const Layer&)>;

// Reads its sweep as a real worker does, and passes whatever it accepts.
class PickyWorker : public worker::Worker {
 public:
  PickyWorker(const std::string& sweep, ConfigsOf configs_of) : configs_of_(std::move(configs_of)) {
    for (const Case& one : load_sweep(sweep).cases) cases_.emplace(one.id, one);
  }
  const worker::Greeting& greeting() const override { return greeting_; }
  std::vector<std::string> configs(const worker::Job& job) override {
    return configs_of_(cases_.at(job.case_id).layer);
  }
  Result measure(const worker::Job& job, const harness::Effort& /*effort*/) override {
    const Case& one = cases_.at(job.case_id);
    Result result{.cloud = one.cloud, .layer = one.layer, .variant = job.variant, .config = job.configs};
    result.status = configs(job).empty() ? Status::unsupported : Status::passed;
    return result;
  }
  harness::Replay replay(const std::vector<worker::Job>& /*steps*/,
                         const harness::ReplayOptions& /*options*/) override {
    throw std::logic_error("nothing is replayed");
  }
  void save_failure(const Result& /*failed*/, const std::string& /*folder*/, double /*seconds*/) override {
    throw std::logic_error("nothing fails");
  }

 private:
  ConfigsOf configs_of_;
  std::map<std::string, Case> cases_;
  worker::Greeting greeting_;
};

std::vector<Result> checked(const conform::Subject& subject, const ConfigsOf& configs_of) {
  std::ostringstream said;
  report::Progress progress(said, 0);
  const auto start = [&](const std::string& sweep) {
    return std::make_unique<PickyWorker>(sweep, configs_of);
  };
  return conform::examine({subject}, start, progress).results;
}

void check_clouds_met(const std::vector<Result>& results, const std::vector<std::string>& clouds,
                      const std::function<bool(const Result&)>& counts) {
  std::set<std::string> met;
  for (const Result& result : results) {
    if (counts(result)) met.insert(result.cloud);
  }
  for (const std::string& cloud : clouds) {
    INFO(cloud);
    CHECK(met.contains(cloud));
  }
}

}  // namespace

TEST_CASE("each configuration meets every cloud, however few shapes it accepts") {
  const int seed = GENERATE(range(0, 12));
  Random random(seed);
  const auto any_of = [&](const auto& values) { return values[random.integer(0, std::ssize(values) - 1)]; };
  const Op op = any_of(std::array{Op::conv, Op::conv_transposed});
  const Pass pass = any_of(std::array{Pass::forward, Pass::dgrad, Pass::wgrad, Pass::one_shot});
  const Dtype dtype = any_of(std::array{Dtype::fp32, Dtype::fp16, Dtype::bf16});
  const int kernel = any_of(std::array{1, 2, 3, 5});
  const std::array multiples{any_of(std::array{1, 8, 64}), any_of(std::array{48, 128})};
  const bool needs_bias = random.integer(0, 1) == 1, is_depthwise = random.integer(0, 1) == 1;
  CAPTURE(seed, kernel, multiples[0], multiples[1], needs_bias, is_depthwise);

  const auto results =
      checked({{"picky", DeviceKind::cpu, "", {op}, {pass}, {dtype}}}, [&](const Layer& layer) {
        std::vector<std::string> configs;
        const bool fits = layer.window.kernel == Axes{kernel, kernel, kernel} &&
                          (layer.bias || !needs_bias) &&
                          (is_depthwise ? layer.is_depthwise() : layer.groups == 1);
        for (const int multiple : multiples) {
          if (fits && layer.channels_in % multiple == 0 && layer.channels_out % multiple == 0)
            configs.push_back(std::to_string(multiple));
        }
        return configs;
      });
  for (const int multiple : multiples) {
    INFO(multiple);
    const auto is_own = [&](const Result& result) { return result.config == std::to_string(multiple); };
    check_clouds_met(results,
                     {"rows-0", "rows-1", "rows-63", "rows-257", "rows-65537", "negative", "empty-items"},
                     is_own);
    CHECK(std::ranges::any_of(results, [&](const Result& result) {
      return is_own(result) && result.layer.bias && result.layer.relu;
    }));
  }
}

TEST_CASE("an edge is tried at another width if the variant takes it only there") {
  const auto results = checked({{"picky", DeviceKind::cpu, "", {Op::conv}, {Pass::forward}, {Dtype::fp32}}},
                               [](const Layer& layer) {
                                 const bool fits = layer.window.taps() <= 27 || layer.channels_in == 128;
                                 return std::vector<std::string>(fits ? 1 : 0, "default");
                               });
  CHECK(std::ranges::any_of(results, [](const Result& result) { return result.layer.window.taps() == 343; }));
}

TEST_CASE("variants that take turns still meet the key edges in every dtype, pass and configuration") {
  const VariantInfo info{"broad",
                         DeviceKind::cpu,
                         "",
                         {Op::conv, Op::max_pool},
                         {Pass::forward, Pass::dgrad},
                         {Dtype::fp32, Dtype::fp16, Dtype::bf16}};
  std::vector<std::string> configs{"a", "b", "c", "d", "e"};
  const auto results =
      checked({.info = info, .is_exhaustive = false}, [&](const Layer& /*layer*/) { return configs; });
  for (const Op op : info.ops) {
    check_clouds_met(results, {"rows-63", "rows-102400", "far-apart"},
                     [&](const Result& result) { return result.layer.op == op; });
    for (const Pass pass : info.passes) {
      for (const Dtype dtype : info.dtypes) {
        for (const std::string& config : configs) {
          check_clouds_met(results, {"rows-0", "rows-1", "rows-129", "rows-65537", "negative", "empty-items"},
                           [&](const Result& result) {
                             const Layer& layer = result.layer;
                             return layer.op == op && layer.pass == pass && layer.dtype == dtype &&
                                    result.config == config;
                           });
        }
      }
    }
  }
}

}  // namespace lb::test
