#pragma once

#include <mutex>

#include "python/layers/interface.hpp"

namespace latticebench::layers {

// The maps of the tensors that come from one set of coordinates, on one device and stream. Its memory is
// PyTorch's, and so is reused in the order of the stream that is current when it is allocated.
struct Cloud {
  Cloud(const Torch& torch, DeviceKind on_device, int on_ordinal, Stream on_stream, int cpu_threads);

  // Readies the calling thread, which has the cloud and its branches to itself while it holds the lock.
  std::unique_lock<std::mutex> enter() const;

  DeviceKind device;
  int ordinal;
  Stream stream;
  int threads;
  Allocator allocate;
  Allocator lend;  // for memory that one call needs; it seldom has to ask PyTorch
  Maps maps;
  std::shared_ptr<std::mutex> mutex = std::make_shared<std::mutex>();
};

}  // namespace latticebench::layers
