#pragma once

#include "plain_conv.hpp"

// Lets one source be a plug-in for the CPU and, through nvcc, for a GPU.
namespace lb::test {

#ifdef __CUDACC__
template <class Action>
__global__ void each_kernel(int64_t count, Action action) {
  if (own_element() < count) action(own_element());
}

template <class Action>
const char* each(const lb_call* call, int64_t count, Action action) {
  each_kernel<<<count / 128 + 1, 128, 0, static_cast<cudaStream_t>(call->stream)>>>(count, action);
  return nullptr;
}
#else
template <class Action>
const char* each(const lb_call* /*call*/, int64_t count, Action action) {
  for (int64_t i = 0; i < count; ++i) action(i);
  return nullptr;
}
#endif

}  // namespace lb::test
