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

// Hands out one block piece by piece, and starts again when all the pieces have come back.
class Slab {
 public:
  explicit Slab(Allocator allocate) : allocate_(std::move(allocate)) {}

  std::shared_ptr<void> take(size_t bytes) {
    constexpr size_t kAlignment = 256;
    constexpr size_t kLargest = 2 << 20;  // it is held as long as the maps, and counts in the peak
    if (block_.use_count() == 1) used_ = 0;
    const size_t start = used_, end = start + (bytes + kAlignment - 1) / kAlignment * kAlignment;
    if (end > kLargest) return allocate_(bytes);
    if (!block_ || end > size_) {
      block_.reset();
      block_ = allocate_(end);  // so that next time all of them fit
      size_ = end;
    }
    used_ = end;
    return {block_, static_cast<char*>(block_.get()) + start};
  }

 private:
  Allocator allocate_;
  std::shared_ptr<void> block_;
  size_t size_ = 0, used_ = 0;
};

}  // namespace

Cloud::Cloud(const Torch& torch, DeviceKind on_device, int on_ordinal, Stream on_stream, int cpu_threads)
    : device(on_device),
      ordinal(on_ordinal),
      stream(on_stream),
      threads(cpu_threads),
      allocate(torch_allocator(torch, device, ordinal)),
      lend([slab = std::make_shared<Slab>(allocate)](size_t bytes) { return slab->take(bytes); }),
      maps(allocate, stream, lend) {}

std::unique_lock<std::mutex> Cloud::enter() const {
  if (device == DeviceKind::cpu) {
    omp_set_num_threads(getpid() == kFirstProcess ? threads : 1);
  } else if (const int current = current_hardware(device).ordinal; current != ordinal) {
    throw std::runtime_error(lb::text("the tensors are on GPU {}, but GPU {} is current", ordinal, current));
  }
  return std::unique_lock(*mutex);
}

}  // namespace latticebench::layers
