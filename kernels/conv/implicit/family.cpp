#include "kernels/choice/families.hpp"
#include "kernels/conv/implicit/choice.hpp"
#include "kernels/conv/steps.hpp"

namespace latticebench::kernels {
namespace {

const char* pack_gemm_weights(Call& call, const ImplicitGemm& gemm) {
  const Weights weights = weights_of(call.layer, call.arrays);
  char* packed = call.packed.take<char>(gemm.packed_bytes());
  const void* plain = weights.values;
  if (call.layer.weights != Quantisation::none) {
    char* dequantised = call.packed.take<char>(weights.count() * size_of(call.layer.dtype));
    if (call.packs()) dequantise_weights(call.layer.dtype, weights, dequantised, call.stream);
    plain = dequantised;
  }
  if (call.packs())
    call.parameters != nullptr ? gemm.pack(*call.parameters, packed, call.stream)
                               : gemm.pack(plain, packed, call.stream);
  return packed;
}

// The choices of kernel and schedule that go by one name or, with no name, all of them: that is what the rule
// asks.
class Implicit final : public Family {
 public:
  Implicit(const char* name, const char* summary, const char* needs)
      : Family({name, DeviceKind::cuda, summary, convolutions(), all_but_wgrad(), every_dtype()}),
        needs_(needs) {}

  Rank rank(const Layer& layer) const override {
    const bool has_own_kernel = layer.groups > 1 && layer.is_depthwise();
    return info().name.empty() && !has_own_kernel ? Rank::preferred : Rank::usual;
  }
  void offer(const Task& task, const Offers& offers) const override {
    offer_gemms(task, info().name, offers);
  }
  const char* needs() const override { return needs_; }
  std::string_view variant_of(const Config& config) const override {
    return config.as<GemmChoice>().variant();
  }
  ConfigName name_of_config(const Config& config) const override { return config.as<GemmChoice>().name(); }

  bool packs_parameters(const Layer& layer) const override {
    return (size_of(layer.dtype) == 2 || layer.dtype == Dtype::fp32) && !layer.normalises();
  }

  void execute(Call& call) const override {
    const auto choice = call.config.as<GemmChoice>();
    const GemmProblem problem = gemm_problem(call.task);
    const ImplicitGemm gemm(*choice.kernel, problem, choice.schedule.splits);
    if (problem.dtype == Dtype::fp8) call.traits.numerics.accumulator_bits = kFp8AccumulatorBits;
    const Schedule schedule =
        tile_schedule(call, problem.mirrored ? Direction::gather : call.task.direction(), choice.schedule);
    const char* weights = pack_gemm_weights(call, gemm);
    char* workspace = call.workspace.take<char>(gemm.workspace_bytes());
    const float* factors = find_factors(call);
    const void* source = find_source(call, factors, problem.dtype);
    if (call.runs())
      gemm.run(schedule, source, weights, epilogue_of(call, factors), call.target(), workspace, call.stream);
    if (call.step == Step::count_flop) {
      call.executed_flop = static_cast<double>(multiplied_rows(schedule, call.stream)) * gemm.flop_per_row();
    }
  }

 private:
  const char* needs_;
};

}  // namespace

void add_implicit_gemms(Families& families) {
  constexpr const char* kTensorCores = "needs tensor cores for the dtype";
  const auto add = [&](const char* name, const char* summary, const char* needs) {
    families.push_back(std::make_unique<Implicit>(name, summary, needs));
  };
  add("", "", kTensorCores);
  add("implicit_wgmma", "mask-sorted persistent implicit GEMM; rows and weights stream through shared memory",
      "needs sm_90a");
  add("implicit_resident", "mask-sorted persistent implicit GEMM that keeps all weights in shared memory",
      "needs sm_90a, fp16 or bf16, at most 64 summed channels, and weights that fit in shared memory");
  add("implicit_mma", "mask-sorted implicit GEMM on mma.sync, for every GPU", kTensorCores);
  add("implicit_split", "implicit GEMM over two or three tap groups, each sorted on its own",
      "needs at least 6 taps, and tensor cores for the dtype");
  add("implicit_unsorted", "implicit GEMM on the rows in their own order", kTensorCores);
  add("implicit_thin", "implicit GEMM with four taps to a multiply, for stem layers",
      "needs rows of at most 16 bytes, not in fp8, and tensor cores for the dtype");
  add("pointwise", "a plain GEMM with no map",
      "needs a 1x1x1 submanifold layer, and tensor cores for the dtype");
}

}  // namespace latticebench::kernels
