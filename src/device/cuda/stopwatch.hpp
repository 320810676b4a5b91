#pragma once

#include <functional>

#include "device/cuda/handles.hpp"
#include "device/cuda/nvml.hpp"
#include "device/device.hpp"

namespace lb::cuda {

// What the samplers of one GPU share. Times are in microseconds, between two events on the stream.
class Stopwatch {
 public:
  explicit Stopwatch(Device& device);

  cudaStream_t stream() const { return stream_; }

  // The GPU's time alone: the stream is held until the host has enqueued everything.
  double time_device(const std::function<void()>& enqueue);
  // From an idle GPU, with every launch, every wait for the host, and what is left on other streams.
  double time_with_host(const std::function<void()>& enqueue);
  // The least difference between two times.
  double least_step();
  // Whether another process has work on the GPU now. Nothing of this one's may be queued.
  bool is_gpu_shared();

  // Only enqueues.
  void evict_cache();
  ClockReading read_clock() { return clock_.read(); }

 private:
  void enqueue_between_events(const std::function<void()>& enqueue);
  double await_elapsed();

  cudaStream_t stream_;
  size_t evictor_bytes_;
  Owned<void*, cudaFree> evictor_;
  OwnedEvent start_ = make_event(cudaEventDefault);
  OwnedEvent stop_ = make_event(cudaEventDefault);
  PinnedMemory flag_ = make_pinned(sizeof(uint32_t), cudaHostAllocMapped);
  void* flag_on_device_ = nullptr;
  uint32_t ticket_ = 0;
  ClockMonitor clock_;
};

std::unique_ptr<Sampler> make_sampler(Stopwatch& stopwatch, TimedWork work);

}  // namespace lb::cuda
