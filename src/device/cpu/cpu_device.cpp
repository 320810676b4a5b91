#include "device/cpu/cpu_device.hpp"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <latticebench/ceilings.hpp>
#include <optional>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/buffer.hpp"
#include "device/core_watch.hpp"
#include "device/host_memory.hpp"
#include "device/sampling.hpp"

namespace lb::cpu {
namespace {

std::string processor_name() {
  std::ifstream description("/proc/cpuinfo");
  for (std::string line; std::getline(description, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  utsname system{};
  uname(&system);
  return text("{} CPU", static_cast<const char*>(system.machine));
}

// Arm systems often report no cache sizes.
int64_t last_cache_bytes() {
  constexpr int64_t kAssumed = int64_t{32} << 20;
  const int64_t reported = std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE));
  return reported > 0 ? reported : kAssumed;
}

// Reads from every thread, so that each core's own caches end up full of clean, useless lines too.
void read_through(const Buffer& buffer) {
  constexpr size_t kLineBytes = 64;
  const volatile auto* bytes = static_cast<const uint8_t*>(buffer.data());
#pragma omp parallel for schedule(static)
  for (size_t i = 0; i < buffer.bytes(); i += kLineBytes) static_cast<void>(bytes[i]);
}

constexpr int64_t kThreadedItems = 1 << 17;

uint64_t digest_of(const Region& region) {
  const uint64_t key = digest_key();
  const size_t words = (region.bytes + 7) / 8;
  uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum) if (words >= kThreadedItems)
  for (size_t i = 0; i < words; ++i) sum += digest_term(region, i, key);
  return sum;
}

template <class Bits>
bool all_within(const Bracket& bracket) {
  int outside = 0;
#pragma omp parallel for simd reduction(| : outside) if (parallel : bracket.count >= kThreadedItems)
  for (int64_t i = 0; i < bracket.count; ++i) outside |= static_cast<int>(is_outside<Bits>(bracket, i));
  return outside == 0;
}

class CpuSampler final : public Sampler {
 public:
  CpuSampler(TimedWork work, const Buffer* evictor) : work_(std::move(work)), evictor_(evictor) {
    // The first launch faults pages in and wakes threads, so a short one is timed again.
    double launch_us = time_launches(1);
    if (launch_us < 10 * work_.sample_us) launch_us = time_launches(0);
    launches_ = launches_per_sample(work_, launch_us, kMostLaunchesPerSample);
    cores_.emplace();
  }

  Sample take() override {
    if (evictor_ != nullptr) read_through(*evictor_);
    cores_->start();
    const double total_us = time_launches(0);
    return {.microseconds = std::max(total_us / launches_, kShortestSampleUs),
            .disturbed = cores_->spoils(total_us)};
  }
  int launches() const override { return launches_; }

 private:
  double time_launches(int after) const {
    const auto start = std::chrono::steady_clock::now();
    enqueue_launches(work_, launches_, after);
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }

  TimedWork work_;
  const Buffer* evictor_;
  int launches_ = 1;
  std::optional<CoreWatch> cores_;  // made once the work has started its threads
};

class CpuDevice final : public Device {
 public:
  const DeviceInfo& info() const override { return info_; }
  void* stream() override { return nullptr; }

  void* allocate(size_t bytes) override {
    constexpr size_t kHugePageBytes = size_t{2} << 20;
    const bool huge = bytes >= 2 * kHugePageBytes;
    void* memory = nullptr;
    // The kernel may promise more than it has, and kill the process when the pages are touched.
    if (bytes > static_cast<size_t>(info_.memory_bytes) ||
        posix_memalign(&memory, huge ? kHugePageBytes : 256, bytes) != 0) {
      throw OutOfMemory(text("cannot allocate {} bytes of host memory", bytes));
    }
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void release(void* memory) noexcept override { std::free(memory); }

  void upload(void* target, const void* host, size_t bytes) override { threaded_copy(target, host, bytes); }
  void download(void* host, const void* source, size_t bytes) override { threaded_copy(host, source, bytes); }
  void fill(void* target, std::byte value, size_t bytes) override { threaded_fill(target, value, bytes); }
  void copy(void* target, const void* source, size_t bytes) override { threaded_copy(target, source, bytes); }
  void synchronise() override {}

  std::vector<uint64_t> digests(std::span<const Region> regions) override {
    std::vector<uint64_t> found(regions.size());
    std::ranges::transform(regions, found.begin(), digest_of);
    return found;
  }
  bool is_within(const Bracket& bracket) override {
    return size_of(bracket.element) == 2 ? all_within<uint16_t>(bracket) : all_within<uint32_t>(bracket);
  }

  std::function<void()> record(std::function<void()> enqueue) override { return enqueue; }

  std::unique_ptr<Sampler> sampler(TimedWork work) override {
    const bool cold = work.mode == TimingMode::cold;
    if (cold && !evictor_) evictor_ = std::make_unique<Buffer>(*this, uncached_bytes());
    return std::make_unique<CpuSampler>(std::move(work), cold ? evictor_.get() : nullptr);
  }

  double timer_us() override {
    using Clock = std::chrono::steady_clock;
    constexpr int kTries = 16;
    auto least = Clock::duration::max();
    for (int i = 0; i < kTries; ++i) {
      const Clock::time_point start = Clock::now();
      Clock::time_point next = start;
      while (next == start) next = Clock::now();
      least = std::min(least, next - start);
    }
    return std::chrono::duration<double, std::micro>(least).count();
  }

  double copy_bytes_per_s() override {
    if (!copy_rate_) {
      // A small virtual machine reports the cache of its whole host, and touching that much takes seconds.
      constexpr size_t kMostBytesPerThread = size_t{96} << 20;
      const Buffer source(*this, std::min(uncached_bytes(), kMostBytesPerThread * info_.processors));
      const Buffer target(*this, source.bytes());
      copy_rate_ = peak_rate(*this, 2.0 * static_cast<double>(source.bytes()),
                             [&] { threaded_copy(target.data(), source.data(), source.bytes()); });
    }
    return *copy_rate_;
  }

  // Every dtype is multiplied as fp32.
  double matrix_flop_per_s(Dtype /*dtype*/) override {
    if (!fma_rate_) {
      fma_rate_ = peak_rate(*this, latticebench::spin_multiply_adds(), latticebench::spin_multiply_adds);
    }
    return *fma_rate_;
  }

 private:
  size_t uncached_bytes() const { return std::min(2 * info_.cache_bytes, info_.memory_bytes / 16); }

  DeviceInfo info_ = describe_cpu();
  std::unique_ptr<Buffer> evictor_;
  std::optional<double> copy_rate_, fma_rate_;
};

}  // namespace

DeviceInfo describe_cpu() {
  return {.kind = DeviceKind::cpu,
          .name = processor_name(),
          .processors = current_hardware(DeviceKind::cpu).processors,
          .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE),
          .cache_bytes = last_cache_bytes()};
}

std::unique_ptr<Device> open_cpu() { return std::make_unique<CpuDevice>(); }

}  // namespace lb::cpu
