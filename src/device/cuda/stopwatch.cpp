#include "device/cuda/stopwatch.hpp"

#include <chrono>
#include <optional>

#include "device/cuda/graph.hpp"
#include "device/cuda/harness_kernels.hpp"
#include "device/sampling.hpp"

namespace lb::cuda {
namespace {

class GpuSampler final : public Sampler {
 public:
  GpuSampler(Stopwatch& stopwatch, TimedWork work) : stopwatch_(&stopwatch), work_(std::move(work)) {
    // More would hide little more of the events' cost, and make capture the main cost of a tiny case.
    constexpr int kMostLaunches = 50;
    // The first launch loads the kernels, so only the second tells how long one takes.
    stopwatch.time_with_host([this] { enqueue_launches(work_, 1, 1); });
    if (work_.mode == TimingMode::warm) {
      const auto second = [this] { enqueue_launches(work_, 1); };
      const double launch_us =
          work_.synchronises ? stopwatch.time_with_host(second) : stopwatch.time_device(second);
      launches_ = launches_per_sample(work_, launch_us, kMostLaunches);
    }
    if (!work_.synchronises) graph_.emplace(stopwatch.stream(), [this] { enqueue_all(); });
  }

  Sample take() override {
    if (work_.mode == TimingMode::cold) stopwatch_->evict_cache();
    const double total_us = graph_ ? stopwatch_->time_device([this] { graph_->launch(); })
                                   : stopwatch_->time_with_host([this] { enqueue_all(); });
    const ClockReading clock = stopwatch_->read_clock();
    return {std::max(total_us / launches_, kShortestSampleUs), clock.sm_mhz, clock.throttled};
  }
  int launches() const override { return launches_; }

 private:
  void enqueue_all() const { enqueue_launches(work_, launches_); }

  Stopwatch* stopwatch_;
  TimedWork work_;
  int launches_ = 1;
  std::optional<Graph> graph_;
};

}  // namespace

// The cache does not replace lines strictly by age, so eviction reads several times its size.
Stopwatch::Stopwatch(Device& device)
    : stream_(static_cast<cudaStream_t>(device.stream())),
      evictor_bytes_(4 * device.info().cache_bytes),
      clock_(device.info().ordinal) {
  *static_cast<uint32_t*>(flag_.get()) = ticket_;
  require(cudaHostGetDevicePointer(&flag_on_device_, flag_.get(), 0), "mapping host memory");
}

double Stopwatch::time_device(const std::function<void()>& enqueue) {
  hold_stream(static_cast<uint32_t*>(flag_on_device_), ++ticket_, stream_);
  enqueue_between_events(enqueue);
  *static_cast<volatile uint32_t*>(flag_.get()) = ticket_;
  return await_elapsed();
}

double Stopwatch::time_with_host(const std::function<void()>& enqueue) {
  require(cudaDeviceSynchronize(), "running a kernel");
  enqueue_between_events(enqueue);
  require(cudaEventSynchronize(stop_.get()), "running a kernel");
  const auto stopped = std::chrono::steady_clock::now();
  require(cudaDeviceSynchronize(), "running a kernel");
  const std::chrono::duration<double, std::micro> on_other_streams =
      std::chrono::steady_clock::now() - stopped;
  return await_elapsed() + on_other_streams.count();
}

void Stopwatch::evict_cache() {
  if (!evictor_) {
    void* memory = nullptr;
    require(cudaMalloc(&memory, evictor_bytes_), "allocating memory to evict the cache with");
    evictor_.reset(memory);
    require(cudaMemsetAsync(memory, 0, evictor_bytes_, stream_), "evicting the cache");
  }
  read_zeros(evictor_.get(), evictor_bytes_, stream_);
}

void Stopwatch::enqueue_between_events(const std::function<void()>& enqueue) {
  require(cudaEventRecord(start_.get(), stream_), "recording an event");
  enqueue();
  require(cudaEventRecord(stop_.get(), stream_), "recording an event");
}

double Stopwatch::await_elapsed() {
  require(cudaEventSynchronize(stop_.get()), "running a kernel");
  require(cudaGetLastError(), "launching a kernel");
  float milliseconds = 0;
  require(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading a timer");
  return 1e3 * milliseconds;
}

std::unique_ptr<Sampler> make_sampler(Stopwatch& stopwatch, TimedWork work) {
  return std::make_unique<GpuSampler>(stopwatch, std::move(work));
}

}  // namespace lb::cuda
