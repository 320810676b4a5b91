#include "python/layers/cloud.hpp"

#include <omp.h>
#include <unistd.h>

#include "core/text.hpp"

namespace latticebench::layers {
namespace {

// OpenMP's threads do not survive a fork, and a child that waited for them would hang.
const pid_t kFirstProcess = getpid();

Allocator torch_allocator(const Torch& torch, DeviceKind device, int ordinal) {
  const int32_t type = device == DeviceKind::cpu ? torch.cpu_type : torch.cuda_type;
  return [torch, type, ordinal](size_t bytes) {
    const int64_t size = std::max<int64_t>(static_cast<int64_t>(bytes), 1), stride = 1;
    void *tensor = nullptr, *data = nullptr;
    if (torch.empty_strided(1, &size, &stride, torch.byte_dtype, type, ordinal, &tensor) != 0)
      throw OutOfMemory(
          lb::text("out of memory: PyTorch could not allocate {} bytes for a sparse layer", bytes));
    const std::shared_ptr<void> owner(tensor, torch.release);
    torch.data_of(tensor, &data);
    return std::shared_ptr<void>(owner, data);
  };
}

}  // namespace

Cloud open_cloud(const Torch& torch, DeviceKind device, int ordinal, Stream stream, int threads) {
  const Allocator allocate = torch_allocator(torch, device, ordinal);
  return {device, ordinal, stream, threads, allocate, Maps(allocate, stream, Maps::Scratch::released)};
}

void enter(const Cloud& cloud) {
  if (cloud.device == DeviceKind::cpu)
    return omp_set_num_threads(getpid() == kFirstProcess ? cloud.threads : 1);
  if (const int current = current_hardware(cloud.device).ordinal; current != cloud.ordinal)
    throw std::runtime_error(
        lb::text("the tensors are on GPU {}, but GPU {} is current", cloud.ordinal, current));
}

int find_rows(const Cloud& cloud, const Geometry& geometry, Axes extent, const Rows& source, int4* found,
              int capacity) {
  Layer layer{.window = geometry.window(), .transposed = geometry.is_transposed, .support = geometry.support};
  layer.window.extent = extent;
  const std::shared_ptr<void> scratch = cloud.allocate(output_rows_scratch_bytes(capacity));
  return find_output_rows(layer, source, found, capacity, scratch.get(), cloud.stream);
}

}  // namespace latticebench::layers
