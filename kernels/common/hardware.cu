#include "kernels/common/probe.hpp"

namespace latticebench::kernels {
namespace {
__global__ void empty_kernel() {}
}  // namespace

int code_architecture() {
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, empty_kernel) == cudaSuccess) return attributes.ptxVersion;
  cudaGetLastError();
  return 0;
}

}  // namespace latticebench::kernels
