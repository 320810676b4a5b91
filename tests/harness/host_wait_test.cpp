#include "support/desk.hpp"
#include "worker/local_worker.hpp"

namespace lb::test {
namespace {

struct Waits {
  bool launch, product;
};

class IdlePlan final : public Plan {
 public:
  IdlePlan(PlanContext& context, Waits waits) {
    context.use({std::make_shared<latticebench::MapPart>(latticebench::MapPart{
        .name = "idle", .waits = waits.product, .build = [](latticebench::Stream /*stream*/) {}})});
    traits_.synchronises = waits.launch;
  }
  void launch(const Arrays& /*arrays*/) override {}
};

class IdleVariant final : public Variant {
 public:
  explicit IdleVariant(Waits waits)
      : Variant({"idle", DeviceKind::cpu, "", {Op::conv}, {Pass::forward, Pass::one_shot}, {Dtype::fp32}}),
        waits_(waits) {}
  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    return std::make_unique<IdlePlan>(context, waits_);
  }

 private:
  Waits waits_;
};

}  // namespace

TEST_CASE("a map's wait for the host counts only where the map is timed too") {
  const bool launch = GENERATE(false, true);
  const bool product = GENERATE(false, true);
  CAPTURE(launch, product);
  const Scratch scratch;
  const std::string sweep = R"({"version": 1, "clouds": {"c": {"generate": "shell", "resolution": 8}},
      "cases": [{"cloud": "c", "op": "conv", "kernel": 3, "channels": 4, "pass": ["forward", "one_shot"]}],
      "networks": {"n": {"cloud": "c", "channels": 4, "step": "inference", "layers": [{"channels": 4}]}}})";
  const auto worker =
      worker::make_local_worker({.sweep = scratch.write("sweep.json", sweep), .device = "cpu"},
                                {std::make_shared<IdleVariant>(Waits{launch, product})});
  const auto measured = [&](const std::string& case_id) {
    const Result result = worker->measure({case_id, "idle"}, harness::Effort::brief());
    REQUIRE(result.status == Status::passed);
    return std::pair(result.synchronises, result.network_synchronises);
  };
  CHECK(measured("c/conv/k3/c4/fp32/forward") == std::pair(launch, false));
  CHECK(measured("c/conv/k3/c4/fp32/one_shot") == std::pair(launch || product, false));
  CHECK(measured("n/c/layer1/fp32/forward") == std::pair(launch, launch || product));
}

}  // namespace lb::test
