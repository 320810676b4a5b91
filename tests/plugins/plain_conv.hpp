#pragma once

#include <latticebench/plugin.h>

#ifdef __CUDACC__
#define LB_ANYWHERE __host__ __device__
#else
#define LB_ANYWHERE
#endif

// The fp32 forward convolution that the test plug-ins spoil or repeat.
namespace lb::test {

#ifdef __CUDACC__
inline constexpr const char* kDevice = "cuda";
#else
inline constexpr const char* kDevice = "cpu";
#endif

struct PlainConv {
  explicit PlainConv(const lb_call& call)
      : table(call.table),
        features(static_cast<const float*>(call.features)),
        weights(static_cast<const float*>(call.weights)),
        output(static_cast<float*>(call.output)),
        rows(call.problem->rows_out),
        taps(call.problem->taps),
        in(call.problem->channels_in),
        out(call.problem->channels_out) {}

  LB_ANYWHERE int64_t elements() const { return rows * out; }

  // What the edge of `tap` adds to an output element, with the weights of `weight_tap`.
  LB_ANYWHERE float term(int64_t element, int tap, int weight_tap) const {
    const int64_t neighbour = table[tap * rows + element / out];
    if (neighbour < 0) return 0;
    const float* column = weights + int64_t{weight_tap} * in * out + element % out;
    float sum = 0;
    for (int c = 0; c < in; ++c) sum += features[neighbour * in + c] * column[c * out];
    return sum;
  }

  LB_ANYWHERE void write(int64_t element) const {
    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) sum += term(element, tap, tap);
    output[element] = sum;
  }

  const int32_t* table;
  const float *features, *weights;
  float* output;
  int64_t rows;
  int taps, in, out;
};

inline const char* plain_plan(const lb_problem* problem, const char* /*config*/, lb_plan* plan) {
  if (problem->groups != 1 ||
      problem->bias + problem->relu + problem->normalized + problem->weight_bits != 0) {
    return "has plain convolutions only";
  }
  plan->maps = LB_TABLE;
  plan->deterministic = 1;
  return nullptr;
}

inline lb_variant plain_variant(const char* name, const char* device, decltype(lb_variant::launch) launch,
                                decltype(lb_variant::plan) plan = plain_plan, const char* configs = nullptr) {
  lb_variant variant{};
  variant.name = name;
  variant.summary = "for tests";
  variant.device = device;
  variant.ops = "conv";
  variant.passes = "forward one_shot";
  variant.dtypes = "fp32";
  variant.configs = configs;
  variant.plan = plan;
  variant.launch = launch;
  return variant;
}

#ifdef __CUDACC__
// One thread per output element.
template <class... Arguments>
const char* launch_per_element(void (*kernel)(PlainConv, Arguments...), const lb_call* call,
                               Arguments... arguments) {
  constexpr int kThreads = 128;
  const PlainConv conv(*call);
  kernel<<<conv.elements() / kThreads + 1, kThreads, 0, static_cast<cudaStream_t>(call->stream)>>>(
      conv, arguments...);
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

__device__ inline int64_t own_element() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
#endif

}  // namespace lb::test
