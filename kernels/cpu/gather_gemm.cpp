#include "kernels/choice/families.hpp"
#include "kernels/cpu/conv_operands.hpp"
#include "kernels/cpu/floats.hpp"
#include "kernels/cpu/pair_gemm.hpp"
#include "kernels/cpu/tap_gemm.hpp"

namespace latticebench::kernels::cpu {

namespace {

const float* widened_features(Call& call) {
  return widened(call, call.arrays.features, input_element(call.layer.dtype),
                 int64_t{call.task.rows_in} * call.layer.channels_in);
}

// Forward and dgrad.
void convolve(Call& call, int block) {
  const Layer& layer = call.layer;
  const Element result = output_element(layer.dtype);
  const bool forward = !layer.is_backward(), rectifies = forward && layer.relu;
  const TapGemm taps(call, block);
  const float* factors = find_factors(call);
  const float* source = forward ? widened_features(call) : find_gradient(call, factors);
  const float* bias = forward ? widened(call, call.arrays.bias, result, layer.channels_out) : nullptr;
  const float *scale = call.arrays.channel_scale.as<float>(), *shift = call.arrays.channel_shift.as<float>();
  const float* residual = layer.residual ? widened(call, call.arrays.residual, result,
                                                   int64_t{call.task.rows_out} * layer.channels_out)
                                         : nullptr;
  if (call.step == Step::count_flop) call.executed_flop = taps.executed_flop();
  if (!call.runs()) return;
  taps.run(source, [&](int64_t row, std::span<float> sums) {
    const int64_t first = row * std::ssize(sums);
    for (size_t n = 0; forward && factors != nullptr && n < sums.size(); ++n) sums[n] *= factors[first + n];
    for (size_t n = 0; bias != nullptr && n < sums.size(); ++n) sums[n] += bias[n];
    for (size_t n = 0; scale != nullptr && n < sums.size(); ++n) sums[n] = sums[n] * scale[n] + shift[n];
    for (size_t n = 0; residual != nullptr && n < sums.size(); ++n) sums[n] += residual[first + n];
    for (size_t n = 0; rectifies && n < sums.size(); ++n) sums[n] = sums[n] < 0 ? 0 : sums[n];
    write_floats(result, call.target(), first, sums);
  });
}

void subtract_pulls(const Call& call, const PairLists& lists, const float* pulls) {
  const std::vector<float> weights = plain_weights(call);
  const int64_t out = call.layer.channels_out;
  std::vector<float> totals(lists.taps * out);
  for_each_item(lists.taps, lists.starts[lists.taps], [&](int64_t tap) {
    for (const int2 pair : pairs_of_tap(lists, tap)) {
      for (int64_t n = 0; n < out; ++n) totals[tap * out + n] += pulls[pair.y * out + n];
    }
  });
  for_each_weight(call.layer, [&](int64_t index, int64_t tap, int64_t /*in*/, int64_t n) {
    call.arrays.grad_weights.as<float>()[index] -= weights[index] * totals[tap * out + n];
  });
}

void correlate(Call& call, int block) {
  const PairGemm pairs(call, block);
  const float* features = widened_features(call);
  const float* factors = find_factors(call);
  const float* gradient = find_gradient(call, factors);
  if (call.runs()) pairs.run(features, gradient, call.arrays.grad_weights.as<float>());
  if (!call.layer.normalises()) return;

  // The norm depends on the weights too. With y = S f and f = (D + eps)^(-1/2), each row that has a tap
  // adds -g S f^3 times the weight to that tap's gradients.
  const TapGemm taps(call, block);
  auto* pulls = call.workspace.take<float>(static_cast<size_t>(call.task.rows_out) * call.layer.channels_out);
  if (!call.runs()) return;
  taps.run(features, [&](int64_t row, std::span<float> sums) {
    int64_t i = row * call.layer.channels_out;
    for (const float sum : sums) {
      pulls[i] = gradient[i] * (sum * factors[i]) * factors[i];
      ++i;
    }
  });
  subtract_pulls(call, pair_lists(call), pulls);
}

class GatherGemm final : public Family {
 public:
  GatherGemm()
      : Family({"cpu_gather_gemm", DeviceKind::cpu, "threaded, vectorised gather-GEMM-scatter with fp32 sums",
                convolutions(), every_pass(), every_dtype()}) {}

  const char* obstacle(const Task& task) const override {
    return task.layer.pass == Pass::wgrad ? pair_list_obstacle(task) : nullptr;
  }

  // The rows in a task's block or, for wgrad, the pairs that are gathered at once.
  void offer(const Task& task, const Offers& offers) const override {
    constexpr std::array<Setting, 3> kPairs{{{"block128", 128}, {"block64", 64}, {"block256", 256}}};
    constexpr std::array<Setting, 3> kRows{{{"block384", 384}, {"block96", 96}, {"block1536", 1536}}};
    for (const Setting& block : task.layer.pass == Pass::wgrad ? kPairs : kRows) offers.add(block);
  }

  void execute(Call& call) const override {
    const Layer& layer = call.layer;
    if (layer.weights != Quantisation::none || (layer.normalises() && layer.is_backward())) {
      call.traits.numerics.derived_operand = Element::f32;
    }
    (layer.pass == Pass::wgrad ? correlate : convolve)(call, call.config.as<Setting>().value);
  }
};

}  // namespace

void add_gather_gemm(Families& families) { families.push_back(std::make_unique<GatherGemm>()); }

}  // namespace latticebench::kernels::cpu
