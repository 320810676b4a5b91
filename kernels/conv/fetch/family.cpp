#include "kernels/choice/families.hpp"
#include "kernels/conv/fetch/fetch.hpp"
#include "kernels/conv/pairs/steps.hpp"

namespace latticebench::kernels {
namespace {

class FetchFamily final : public Family {
 public:
  FetchFamily(const char* name, const char* summary, bool fused)
      : Family({name, DeviceKind::cuda, summary, convolutions(), all_but_wgrad(), all_but_fp8()}),
        fused_(fused) {}

  const char* obstacle(const Task& task) const override {
    if (!fused_ && task.layer.window.taps() > 1000)
      return "launches once per tap, and takes at most 1000 taps";
    return pair_flow_obstacle(task, task.hardware.code_architecture);
  }

  // A warp's pairs by its output channels.
  void offer(const Task& task, const Offers& offers) const override {
    if (task.target_channels() > 32) {
      offers.add(Setting{"32x64", static_cast<int>(FetchTile::p32c64)});
      offers.add(Setting{"64x64", static_cast<int>(FetchTile::p64c64)});
    }
    offers.add(Setting{"32x32", static_cast<int>(FetchTile::p32c32)});
  }

  void execute(Call& call) const override {
    const Task& task = call.task;
    const Dtype dtype = call.layer.dtype;
    const int rows = task.target_rows(), channels = task.target_channels();
    call.traits.deterministic = !fused_;
    const auto [pairs, weights, source, epilogue] =
        pair_operands(call, fetch_weight_layout(dtype, task.source_channels(), channels));
    const bool sums_in_target = size_of(dtype) == sizeof(float);
    float* sums = sums_in_target ? static_cast<float*>(call.target())
                                 : call.workspace.take<float>(static_cast<size_t>(rows) * channels);
    if (!call.runs()) return;
    const auto tile = static_cast<FetchTile>(call.config.as<Setting>().value);
    (fused_ ? fetch_fused : fetch_per_tap)(
        {dtype, pairs, source, weights, sums, task.source_channels(), rows, channels, tile}, call.stream);
    if (sums_in_target && epilogue.is_empty()) return;
    finish_output(dtype, sums, epilogue, call.target(), rows, channels, call.stream);
  }

 private:
  bool fused_;
};

}  // namespace

void add_fetch(Families& families) {
  families.push_back(std::make_unique<FetchFamily>(
      "fetch_on_demand", "pair lists of all taps in one launch, added with fp32 atomics", true));
  families.push_back(std::make_unique<FetchFamily>(
      "fetch_per_tap", "fetch-on-demand with one launch per tap, and so in a fixed order", false));
}

}  // namespace latticebench::kernels
