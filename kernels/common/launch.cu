#include "kernels/common/launch.cuh"

#include <map>
#include <mutex>
#include <shared_mutex>
#include <tuple>

namespace latticebench::kernels {
namespace {

// Calls ask() the first time for a key on the current device; each caller has its own table. Threads that
// come together may both ask, so that no lock is held while the driver loads a kernel.
template <class Ask>
int remembered(const void* kernel, size_t shared_bytes, Ask ask) {
  static std::shared_mutex mutex;
  static std::map<std::tuple<const void*, size_t, int>, int> answers;
  int device = 0;
  check(cudaGetDevice(&device), "finding the device");
  const std::tuple key{kernel, shared_bytes, device};
  {
    const std::shared_lock lock(mutex);
    if (const auto known = answers.find(key); known != answers.end()) return known->second;
  }
  const int answer = ask();
  const std::unique_lock lock(mutex);
  return answers[key] = answer;
}

cudaFuncAttributes attributes_of(const void* kernel) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  return attributes;
}

// Always to the same value, so that no thread lowers what another needs. A launch takes only what it asks
// for.
int raise_shared_limit(const void* kernel) {
  const int limit = static_cast<int>(current_hardware(DeviceKind::cuda).shared_memory_bytes -
                                     attributes_of(kernel).sharedSizeBytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit),
        "reserving shared memory");
  return limit;
}

// The default limit is 48 KB, static arrays included.
bool needs_raised_limit(size_t shared_bytes) { return shared_bytes > 40 * 1024; }

void allow_shared_bytes(const void* kernel, size_t shared_bytes) {
  if (!needs_raised_limit(shared_bytes)) return;
  const size_t limit = remembered(kernel, 0, [&] { return raise_shared_limit(kernel); });
  if (shared_bytes > limit) throw CudaError(cudaErrorInvalidValue, "reserving shared memory");
}

}  // namespace

void detail::enqueue(const void* kernel, const Grid& grid, cudaStream_t stream, bool early,
                     void** arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0) return;
  allow_shared_bytes(kernel, grid.shared_bytes);
  early = early && remembered(kernel, 0, [&] { return attributes_of(kernel).ptxVersion; }) >= 90;
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.shared_bytes,
                                  stream,      &overlap,     early ? 1U : 0U};
  cudaError_t status = cudaLaunchKernelExC(&config, kernel, arguments);
  if (status == cudaErrorInvalidValue && needs_raised_limit(grid.shared_bytes)) {
    cudaGetLastError();
    raise_shared_limit(kernel);  // cudaDeviceReset forgets it
    status = cudaLaunchKernelExC(&config, kernel, arguments);
  }
  check(status, "launching a kernel");
}

int resident_blocks(const void* kernel, int threads, size_t shared_bytes) {
  return remembered(kernel, shared_bytes, [&] {
    allow_shared_bytes(kernel, shared_bytes);
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes),
          "counting resident blocks");
    return blocks * multiprocessor_count();
  });
}

}  // namespace latticebench::kernels
