#include <array>
#include <mutex>

#include "kernels/common/hardware.hpp"

namespace latticebench::kernels {
namespace {

__global__ void empty_kernel() {}

int code_architecture() {
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, empty_kernel) == cudaSuccess) return attributes.ptxVersion;
  cudaGetLastError();
  return 0;
}

Hardware describe_gpu(int ordinal) {
  const auto attribute = [&](cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, ordinal), "describing the GPU");
    return value;
  };
  return {DeviceKind::cuda,
          ordinal,
          10 * attribute(cudaDevAttrComputeCapabilityMajor) + attribute(cudaDevAttrComputeCapabilityMinor),
          code_architecture(),
          attribute(cudaDevAttrMultiProcessorCount),
          static_cast<size_t>(attribute(cudaDevAttrL2CacheSize)),
          static_cast<size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin))};
}

}  // namespace

Hardware current_gpu() {
  static std::array<std::once_flag, kMostGpus> described;
  static std::array<Hardware, kMostGpus> gpus;
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "finding the GPU");
  std::call_once(described.at(ordinal), [&] { gpus[ordinal] = describe_gpu(ordinal); });
  return gpus[ordinal];
}

void download(void* host, const void* source, size_t bytes, cudaStream_t stream) {
  check(cudaMemcpyAsync(host, source, bytes, cudaMemcpyDeviceToHost, stream), "reading from the GPU");
  check(cudaStreamSynchronize(stream), "reading from the GPU");
}

}  // namespace latticebench::kernels
