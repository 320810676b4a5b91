/* A latticebench plug-in for the CPU: an fp32 convolution over pair lists, with packed weights.
 *
 *   cc -O3 -shared -fPIC -Iinclude examples/plugin_cpu.c -o libmine.so
 *   latticebench run quick --device cpu --plugin ./libmine.so
 */
#include <latticebench/plugin.h>
#include <string.h>

static int takes_dot_products(const char* config) { return strcmp(config, "dot") == 0; }

static const char* make_plan(const lb_problem* problem, const char* config, lb_plan* plan) {
  if (problem->groups != 1 || problem->normalized || problem->weight_bits)
    return "has plain dense weights only";
  plan->maps = LB_PAIRS;
  plan->handles = LB_HANDLES_SCALE_SHIFT | LB_HANDLES_RESIDUAL;
  plan->deterministic = 1;
  if (takes_dot_products(config)) {
    plan->packed_bytes = sizeof(float) * problem->taps * problem->channels_in * problem->channels_out;
  }
  return NULL;
}

/* Dot products read the weights as [taps, out, in]. */
static const char* pack(const lb_call* call) {
  if (!takes_dot_products(call->config)) return NULL;
  const int64_t in = call->problem->channels_in, out = call->problem->channels_out;
  const float* weights = call->weights;
  float* packed = call->packed;
  for (int64_t tap = 0; tap < call->problem->taps; ++tap) {
    for (int64_t c = 0; c < in; ++c) {
      for (int64_t n = 0; n < out; ++n) packed[(tap * out + n) * in + c] = weights[(tap * in + c) * out + n];
    }
  }
  return NULL;
}

static void add_scaled_rows(const float* x, const float* weights, int64_t in, int64_t out,
                            float* restrict y) {
  for (int64_t c = 0; c < in; ++c) {
    for (int64_t n = 0; n < out; ++n) y[n] += x[c] * weights[c * out + n];
  }
}

static void add_dot_products(const float* x, const float* weights, int64_t in, int64_t out,
                             float* restrict y) {
  for (int64_t n = 0; n < out; ++n) {
    for (int64_t c = 0; c < in; ++c) y[n] += x[c] * weights[n * in + c];
  }
}

static const char* launch(const lb_call* call) {
  const lb_problem* problem = call->problem;
  const int64_t in = problem->channels_in, out = problem->channels_out, count = problem->rows_out * out;
  const int dot = takes_dot_products(call->config);
  const float* features = call->features;
  const float* weights = dot ? call->packed : call->weights;
  const float* bias = call->bias;
  const float* residual = call->residual;
  float* output = call->output;

  for (int64_t i = 0; i < count; ++i) output[i] = bias ? bias[i % out] : 0;
  for (int tap = 0; tap < problem->taps; ++tap) {
    for (int64_t pair = call->pair_starts[tap]; pair < call->pair_starts[tap + 1]; ++pair) {
      const float* x = features + call->pairs[2 * pair] * in;
      float* y = output + call->pairs[2 * pair + 1] * out;
      (dot ? add_dot_products : add_scaled_rows)(x, weights + tap * in * out, in, out, y);
    }
  }
  for (int64_t i = 0; problem->scale_shift && i < count; ++i)
    output[i] = output[i] * call->channel_scale[i % out] + call->channel_shift[i % out];
  for (int64_t i = 0; problem->residual && i < count; ++i) output[i] += residual[i];
  for (int64_t i = 0; problem->relu && i < count; ++i) output[i] = output[i] < 0 ? 0 : output[i];
  return NULL;
}

const lb_plugin* latticebench_plugin(void) {
  static const lb_variant variant = {.name = "example_cpu",
                                     .summary = "one thread walks the pair lists",
                                     .device = "cpu",
                                     .ops = "conv conv_transposed",
                                     .passes = "forward one_shot",
                                     .dtypes = "fp32",
                                     .configs = "axpy dot",
                                     .plan = make_plan,
                                     .pack = pack,
                                     .launch = launch};
  static const lb_plugin plugin = {LB_PLUGIN_VERSION, 1, &variant};
  return &plugin;
}
