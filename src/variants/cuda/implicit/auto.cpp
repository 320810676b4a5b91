#include "variants/cuda/implicit/plan.hpp"
#include "variants/cuda/pairs/wgrad.hpp"

namespace lb {
namespace {

// The best guess of all the implicit GEMMs. Its one configuration is named after its pick.
class Auto final : public Variant {
 public:
  Auto()
      : Variant({"auto",
                 DeviceKind::cuda,
                 "the implicit GEMM that a built-in rule expects to win",
                 {Op::conv, Op::conv_transposed},
                 {Pass::forward, Pass::dgrad, Pass::wgrad, Pass::one_shot},
                 {Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8}}) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    if (problem.layer.pass == Pass::wgrad) {
      const cuda::WgradChoice choice = cuda::default_wgrad_choice(problem, device).value();
      return {choice.variant() + "-" + choice.config()};
    }
    const kernels::GemmChoice choice = cuda::implicit_choices(problem, device).front();
    return {choice.variant + "-" + choice.config};
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    const Problem& problem = context.problem();
    const DeviceInfo& device = context.device().info();
    if (problem.layer.pass == Pass::wgrad) {
      return cuda::wgrad_plan(context, cuda::default_wgrad_choice(problem, device).value());
    }
    return cuda::implicit_plan(context, cuda::implicit_choices(problem, device).front());
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    const Layer& layer = problem.layer;
    if (layer.groups > 1 && layer.is_depthwise()) return "leaves depthwise layers to their own kernel";
    const bool runs = layer.pass == Pass::wgrad ? cuda::default_wgrad_choice(problem, device).has_value()
                                                : !cuda::implicit_choices(problem, device).empty();
    if (!runs) return "no implicit GEMM runs this layer on this GPU";
    return std::nullopt;
  }
};

}  // namespace

void add_auto_variant(VariantList& list) { list.push_back(std::make_shared<Auto>()); }

}  // namespace lb
