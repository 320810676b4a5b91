#include "device/cuda/stopwatch.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

#include "device/core_watch.hpp"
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
    if (work_.synchronises) {
      cores_.emplace();
    } else {
      graph_.emplace(stopwatch.stream(), [this] { enqueue_all(); });
    }
  }

  Sample take() override {
    if (work_.mode == TimingMode::cold) stopwatch_->evict_cache();
    if (cores_) cores_->start();
    const double total_us = graph_ ? stopwatch_->time_device([this] { graph_->launch(); })
                                   : stopwatch_->time_with_host([this] { enqueue_all(); });
    const bool disturbed = stopwatch_->is_gpu_shared() || (cores_ && cores_->spoils(total_us));
    const ClockReading clock = stopwatch_->read_clock();
    return {std::max(total_us / launches_, kShortestSampleUs), clock.sm_mhz, clock.throttled, disturbed};
  }
  int launches() const override { return launches_; }

 private:
  void enqueue_all() const { enqueue_launches(work_, launches_); }

  Stopwatch* stopwatch_;
  TimedWork work_;
  int launches_ = 1;
  std::optional<Graph> graph_;
  std::optional<CoreWatch> cores_;  // without a graph, the host's time counts too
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

double Stopwatch::least_step() {
  constexpr int kReadings = 32;
  std::vector<double> readings(kReadings);
  // Work of a growing length, so that the readings differ even under a coarse timer.
  for (int i = 0; i < kReadings; ++i) {
    readings[i] = time_device([&] {
      for (int event = 0; event < i % 4; ++event)
        require(cudaEventRecord(stop_.get(), stream_), "recording an event");
    });
  }
  std::ranges::sort(readings);
  double least = readings.back();
  for (int i = 1; i < kReadings; ++i) {
    const double step = readings[i] - readings[i - 1];
    if (step > kShortestSampleUs) least = std::min(least, step);
  }
  return least;
}

// Processes take turns on a GPU, and an idle one loses its turn at once. An empty kernel then waits for the
// other's turn and two switches: 280 us or more on Hopper, where it otherwise takes 10 to 45.
bool Stopwatch::is_gpu_shared() {
  constexpr std::chrono::microseconds kLongestAlone(150);
  const auto start = std::chrono::steady_clock::now();
  hold_stream(static_cast<uint32_t*>(flag_on_device_), ticket_, stream_);
  require(cudaStreamSynchronize(stream_), "running a kernel");
  return std::chrono::steady_clock::now() - start > kLongestAlone;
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
