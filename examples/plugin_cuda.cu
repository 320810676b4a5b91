// A latticebench plug-in for the GPU: an fp32 or fp16 convolution with one thread per output element.
//
//   nvcc -arch=native -shared -Xcompiler=-fPIC -Iinclude examples/plugin_cuda.cu -o libmine.so
//   latticebench run quick --plugin ./libmine.so
#include <cuda_fp16.h>
#include <latticebench/plugin.h>

#include <cstdlib>
#include <string_view>

namespace {

template <class T>
__global__ void convolve(lb_problem problem, const int32_t* table, const T* features, const T* weights,
                         const T* bias, T* output) {
  const int64_t in = problem.channels_in, out = problem.channels_out;
  const int64_t element = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t row = element / out, channel = element % out;
  if (row >= problem.rows_out) return;

  float sum = 0;
  for (int tap = 0; tap < problem.taps; ++tap) {
    const int64_t neighbour = table[tap * problem.rows_out + row];
    if (neighbour < 0) continue;
    for (int64_t c = 0; c < in; ++c) {
      sum += float(features[neighbour * in + c]) * float(weights[(tap * in + c) * out + channel]);
    }
  }
  if (bias != nullptr) sum += float(bias[channel]);
  output[element] = T(problem.relu && sum < 0 ? 0.0F : sum);
}

template <class T>
const char* launch_as(const lb_call& call) {
  const int threads = std::atoi(call.config);
  const int64_t elements = call.problem->rows_out * call.problem->channels_out;
  if (elements == 0) return nullptr;
  convolve<<<(elements + threads - 1) / threads, threads, 0, static_cast<cudaStream_t>(call.stream)>>>(
      *call.problem, call.table, static_cast<const T*>(call.features), static_cast<const T*>(call.weights),
      static_cast<const T*>(call.bias), static_cast<T*>(call.output));
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const char* launch(const lb_call* call) {
  return std::string_view(call->problem->dtype) == "fp16" ? launch_as<__half>(*call)
                                                          : launch_as<float>(*call);
}

const char* make_plan(const lb_problem* problem, const char* /*config*/, lb_plan* plan) {
  if (problem->groups != 1 || problem->normalized || problem->weight_bits)
    return "has plain dense weights only";
  plan->maps = LB_TABLE;
  plan->deterministic = 1;
  return nullptr;
}

}  // namespace

const lb_plugin* latticebench_plugin() {
  static const lb_variant variant{"example_cuda",
                                  "one thread per output element",
                                  "cuda",
                                  "conv conv_transposed",
                                  "forward one_shot",
                                  "fp32 fp16",
                                  "256 64",  // threads per block
                                  make_plan,
                                  nullptr,
                                  launch,
                                  nullptr};
  static const lb_plugin plugin{LB_PLUGIN_VERSION, 1, &variant};
  return &plugin;
}
