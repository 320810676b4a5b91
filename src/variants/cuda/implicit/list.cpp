#include <stdexcept>

#include "core/text.hpp"
#include "variants/cuda/implicit/plan.hpp"

namespace lb {
namespace {

// The choices of kernel and schedule that go by one name.
class Implicit final : public Variant {
 public:
  Implicit(const char* name, const char* summary, const char* needs)
      : Variant({name,
                 DeviceKind::cuda,
                 summary,
                 {Op::conv, Op::conv_transposed},
                 {Pass::forward, Pass::dgrad, Pass::one_shot},
                 {Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8}}),
        needs_(needs) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    std::vector<std::string> names;
    for (const kernels::GemmChoice& choice : cuda::implicit_choices(problem, device)) {
      if (choice.variant == info().name) names.push_back(choice.config);
    }
    return names;
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    for (const kernels::GemmChoice& choice :
         cuda::implicit_choices(context.problem(), context.device().info())) {
      if (choice.variant == info().name && choice.config == config)
        return cuda::implicit_plan(context, choice);
    }
    throw std::invalid_argument(text("{} has no configuration {} for this layer", info().name, config));
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    if (cuda::implicit_choices(problem, device).empty()) {
      return text("sm_{} has no tensor cores for {}", device.code_architecture, name_of(problem.layer.dtype));
    }
    if (configs(problem, device).empty()) return text("needs {}", needs_);
    return std::nullopt;
  }

 private:
  const char* needs_;
};

}  // namespace

void add_implicit_variants(VariantList& list) {
  const auto add = [&](const char* name, const char* summary, const char* needs) {
    list.push_back(std::make_shared<Implicit>(name, summary, needs));
  };
  add("implicit_wgmma", "mask-sorted persistent implicit GEMM; rows and weights stream through shared memory",
      "sm_90a");
  add("implicit_resident", "mask-sorted persistent implicit GEMM that keeps all weights in shared memory",
      "sm_90a, fp16 or bf16, at most 64 summed channels, and weights that fit in shared memory");
  add("implicit_mma", "mask-sorted implicit GEMM on mma.sync, for every GPU", "tensor cores");
  add("implicit_split", "implicit GEMM over two or three tap groups, each sorted on its own",
      "at least 6 taps");
  add("implicit_unsorted", "implicit GEMM on the rows in their own order", "tensor cores");
  add("implicit_thin", "implicit GEMM with four taps to a multiply, for stem layers",
      "tf32, fp16 or bf16 rows of at most 16 bytes");
  add("pointwise", "a plain GEMM with no map", "a 1x1x1 submanifold layer");
}

}  // namespace lb
