#include <nvtx3/nvToolsExt.h>

#include <map>
#include <optional>

#include "device/cuda/allocator.hpp"
#include "device/cuda/ceilings.hpp"
#include "device/cuda/graph.hpp"
#include "device/cuda/inspector.hpp"
#include "device/cuda/stopwatch.hpp"
#include "device/cuda/survey.hpp"
#include "device/cuda/transfers.hpp"
#include "device/gpus.hpp"

namespace lb {
namespace cuda {
namespace {

// A blocking stream: work that strays onto the default stream then breaks a capture, where it would
// otherwise escape the timer.
OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  require(cudaStreamCreate(&stream), "creating a stream");
  return OwnedStream(stream);
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int ordinal)
      : info_(select_gpu(ordinal)),
        stream_(make_stream()),
        allocator_(info_.memory_bytes / 16),
        transfers_(stream_.get()),
        inspector_(stream_.get(), info_.processors) {}

  const DeviceInfo& info() const override { return info_; }
  void* stream() override { return stream_.get(); }

  void* allocate(size_t bytes) override { return allocator_.allocate(bytes); }
  void release(void* memory) noexcept override { allocator_.release(memory); }

  void upload(void* target, const void* host, size_t bytes) override {
    transfers_.upload(target, host, bytes);
  }
  void download(void* host, const void* source, size_t bytes) override {
    transfers_.download(host, source, bytes);
  }
  void fill(void* target, std::byte value, size_t bytes) override {
    if (bytes == 0) return;
    require(cudaMemsetAsync(target, static_cast<int>(value), bytes, stream_.get()), "filling GPU memory");
  }
  void copy(void* target, const void* source, size_t bytes) override {
    if (bytes == 0) return;
    require(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, stream_.get()),
            "copying GPU memory");
  }
  void synchronise() override {
    require(cudaDeviceSynchronize(), "running a kernel");
    require(cudaGetLastError(), "launching a kernel");
  }

  std::vector<uint64_t> digests(std::span<const Region> regions) override {
    return inspector_.digests(regions);
  }
  bool is_within(const Bracket& bracket) override { return inspector_.is_within(bracket); }

  std::function<void()> record(std::function<void()> enqueue) override {
    return [graph = std::make_shared<Graph>(stream_.get(), enqueue)] { graph->launch(); };
  }

  std::unique_ptr<Sampler> sampler(TimedWork work) override {
    return make_sampler(stopwatch(), std::move(work));
  }
  double timer_us() override { return stopwatch().least_step(); }

  double copy_bytes_per_s() override {
    if (!copy_rate_) copy_rate_ = measure_copy_rate(*this);
    return *copy_rate_;
  }
  double matrix_flop_per_s(Dtype dtype) override {
    if (!matrix_rates_.contains(dtype)) matrix_rates_.emplace(dtype, measure_matrix_rate(*this, dtype));
    return matrix_rates_.at(dtype);
  }

 private:
  Stopwatch& stopwatch() { return stopwatch_ ? *stopwatch_ : stopwatch_.emplace(*this); }

  // Each member may use those above it, until it is destroyed.
  DeviceInfo info_;
  OwnedStream stream_;
  Allocator allocator_;
  Transfers transfers_;
  Inspector inspector_;
  std::optional<Stopwatch> stopwatch_;
  std::optional<double> copy_rate_;
  std::map<Dtype, double> matrix_rates_;
};

}  // namespace

}  // namespace cuda

std::unique_ptr<Device> open_gpu(int ordinal) { return std::make_unique<cuda::CudaDevice>(ordinal); }

ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }

}  // namespace lb
