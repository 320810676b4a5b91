#include "kernels/map/fill.hpp"

#include "kernels/common/launch.cuh"

namespace latticebench::kernels {
namespace {

__global__ void fill_words_kernel(uint32_t* words, int64_t count, uint32_t value) {
  await_previous_kernel();
  const int64_t first = 4 * thread_item();
  if (first + 4 <= count) {
    *reinterpret_cast<uint4*>(words + first) = {value, value, value, value};
  } else {
    for (int64_t word = first; word < count; ++word) words[word] = value;
  }
}

}  // namespace

void fill_words(void* words, size_t count, uint32_t value, cudaStream_t stream) {
  const auto total = static_cast<int64_t>(count);
  launch_early(fill_words_kernel, grid_for(ceil_div<int64_t>(total, 4), 512), stream,
               static_cast<uint32_t*>(words), total, value);
}

}  // namespace latticebench::kernels
