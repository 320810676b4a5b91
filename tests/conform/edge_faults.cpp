// CPU convolutions that are each wrong at one edge only.
#include <latticebench/plugin.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <iterator>

namespace {

void convolve(const lb_call& call) {
  const lb_problem& problem = *call.problem;
  const int64_t in = problem.channels_in, out = problem.channels_out;
  const auto* bias = static_cast<const float*>(call.bias);
  for (int64_t row = 0; row < problem.rows_out; ++row) {
    float* __restrict sums = static_cast<float*>(call.output) + row * out;
    for (int64_t n = 0; n < out; ++n) sums[n] = bias != nullptr ? bias[n] : 0;
    for (int tap = 0; tap < problem.taps; ++tap) {
      const int64_t neighbour = call.table[tap * problem.rows_out + row];
      for (int64_t c = 0; neighbour >= 0 && c < in; ++c) {
        const float feature = static_cast<const float*>(call.features)[neighbour * in + c];
        const float* weights = static_cast<const float*>(call.weights) + (tap * in + c) * out;
        for (int64_t n = 0; n < out; ++n) sums[n] += feature * weights[n];
      }
    }
    for (int64_t n = 0; problem.scale_shift != 0 && n < out; ++n)
      sums[n] = sums[n] * call.channel_scale[n] + call.channel_shift[n];
    for (int64_t n = 0; problem.residual != 0 && n < out; ++n)
      sums[n] += static_cast<const float*>(call.residual)[row * out + n];
    for (int64_t n = 0; problem.relu != 0 && n < out; ++n) sums[n] = std::max(sums[n], 0.0F);
  }
}

// With no rows there is no output to spoil, so the element before it is written.
template <auto kIsAtEdge>
const char* wrong_if(const lb_call* call) {
  convolve(*call);
  const int64_t elements = call->problem->rows_out * call->problem->channels_out;
  if (kIsAtEdge(*call)) static_cast<float*>(call->output)[elements - 1] = 1e9F;
  return nullptr;
}

bool never(const lb_call& /*call*/) { return false; }
bool has_no_rows(const lb_call& call) { return call.problem->rows_out == 0; }
bool has_one_row(const lb_call& call) { return call.problem->rows_out == 1; }
bool has_many_rows(const lb_call& call) { return call.problem->rows_out > 65'536; }
bool has_many_taps(const lb_call& call) { return call.problem->taps > 32; }
bool is_dilated(const lb_call& call) { return call.problem->dilation[1] > 1; }
bool is_odd_and_wide(const lb_call& call) {
  return call.problem->channels_in > 256 && call.problem->channels_in % 2 == 1;
}
bool has_bias_and_relu(const lb_call& call) { return call.problem->bias != 0 && call.problem->relu != 0; }
bool has_scale_tail(const lb_call& call) {
  return call.problem->scale_shift != 0 && call.problem->channels_out % 4 != 0;
}
bool has_residual_alone(const lb_call& call) {
  return call.problem->residual != 0 && call.problem->edges == 0;
}
bool has_negative_cell(const lb_call& call) {
  return std::any_of(call.coords_in, call.coords_in + 4 * call.problem->rows_in,
                     [](int32_t x) { return x < 0; });
}
bool skips_an_item(const lb_call& call) {
  for (int64_t row = 1; row < call.problem->rows_in; ++row) {
    if (call.coords_in[4 * row] > call.coords_in[4 * row - 4] + 1) return true;
  }
  return false;
}
bool is_wide_with_a_tail(const lb_call& call) {
  return std::strcmp(call.config, "wide") == 0 && call.problem->rows_out == 257;
}

const char* plan_any(const lb_problem* problem, const char* /*config*/, lb_plan* plan) {
  if (problem->groups != 1 || problem->normalized + problem->weight_bits != 0)
    return "has plain weights only";
  plan->maps = LB_TABLE | LB_COORDS;
  plan->handles = LB_HANDLES_SCALE_SHIFT | LB_HANDLES_RESIDUAL;
  plan->deterministic = 1;
  return nullptr;
}

// To keep the tests quick.
const char* plan_small(const lb_problem* problem, const char* config, lb_plan* plan) {
  if (problem->rows_in > 2000) return "takes few rows";
  if (problem->channels_in * problem->channels_out > 64 * 64) return "takes few weights";
  if (std::strcmp(config, "wide") == 0 && problem->channels_in % 64 != 0) return "needs multiples of 64";
  return plan_any(problem, config, plan);
}

const char* plan_nothing(const lb_problem* /*problem*/, const char* /*config*/, lb_plan* /*plan*/) {
  return "is \x1b[31mshy";
}

const char* plan_fatally(const lb_problem* problem, const char* config, lb_plan* plan) {
  if (problem->rows_out == 0) std::raise(SIGFPE);
  return plan_small(problem, config, plan);
}

const char* hang_on_one_row(const lb_call* call) {
  while (has_one_row(*call)) pause();
  return wrong_if<never>(call);
}

constexpr lb_variant variant(const char* name, decltype(lb_variant::launch) launch,
                             decltype(lb_variant::plan) plan = plan_small, const char* configs = nullptr,
                             const char* device = "cpu") {
  return {name, "for tests", device, "conv", "forward", "fp32", configs, plan, nullptr, launch};
}

const lb_variant kVariants[] = {variant("sound", wrong_if<never>),
                                variant("edge_no_rows", wrong_if<has_no_rows>),
                                variant("edge_one_row", wrong_if<has_one_row>),
                                variant("edge_many_rows", wrong_if<has_many_rows>, plan_any),
                                variant("edge_many_taps", wrong_if<has_many_taps>),
                                variant("edge_dilation", wrong_if<is_dilated>),
                                variant("edge_odd_width", wrong_if<is_odd_and_wide>, plan_any),
                                variant("edge_bias_relu", wrong_if<has_bias_and_relu>),
                                variant("edge_scale_tail", wrong_if<has_scale_tail>),
                                variant("edge_residual_alone", wrong_if<has_residual_alone>),
                                variant("edge_negative", wrong_if<has_negative_cell>),
                                variant("edge_empty_item", wrong_if<skips_an_item>),
                                variant("edge_config", wrong_if<is_wide_with_a_tail>, plan_small, "any wide"),
                                variant("edge_plan", wrong_if<never>, plan_fatally),
                                variant("hangs", hang_on_one_row),
                                variant("shy", wrong_if<never>, plan_nothing),
                                variant("elsewhere", wrong_if<never>, plan_nothing, nullptr, "cuda")};

}  // namespace

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, std::size(kVariants), kVariants};
  return &plugin;
}
