#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/device_info.hpp"
#include "core/dtype.hpp"
#include "device/inspection.hpp"

namespace lb {

struct Sample {
  double microseconds = 0;  // per launch
  int sm_clock_mhz = 0;
  bool throttled = false;
  bool disturbed = false;  // other work had the cores or the GPU meanwhile
};

// Other work spoilt every sample of a measurement. A later try may succeed.
struct Disturbed : std::exception {
  const char* what() const noexcept override { return "other work had the device"; }
};

constexpr int kMostLaunchesPerSample = 250;

// Times one piece of work, a sample at a call.
class Sampler {
 public:
  virtual ~Sampler() = default;
  virtual Sample take() = 0;
  // Of one sample.
  virtual int launches() const = 0;
};

struct TimedWork {
  std::function<void()> enqueue;
  TimingMode mode = TimingMode::warm;
  bool synchronises = false;  // waits for the host, so it cannot be captured in a graph
  double sample_us = 1000;    // a warm sample repeats the work for about this long
  // If set, hears before each enqueue() how many more launches follow it in its sample.
  std::function<void(int following)> announce;
};

// The CPU or one GPU, with one in-order queue. Allocation throws OutOfMemory; any other exception
// means that the device may be unusable for the rest of the process.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  // The cudaStream_t to enqueue on; null for the CPU.
  virtual void* stream() = 0;

  // Aligned to 256 bytes. Use Buffer, which adds guard bands.
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  // Both run after earlier work and are complete on return.
  virtual void upload(void* target, const void* host, size_t bytes) = 0;
  virtual void download(void* host, const void* source, size_t bytes) = 0;
  // Both only enqueue.
  virtual void fill(void* target, std::byte value, size_t bytes) = 0;
  virtual void copy(void* target, const void* source, size_t bytes) = 0;
  // Waits for all of the device's work, on any stream.
  virtual void synchronise() = 0;

  // Both run after earlier work, and leave the data on the device.
  // A 64-bit hash of each region, under a key that is drawn anew for each process.
  virtual std::vector<uint64_t> digests(std::span<const Region> regions) = 0;
  virtual bool is_within(const Bracket& bracket) = 0;

  // What runs the work again: on a GPU, a graph. Throws WrongAnswer if the work cannot be captured.
  virtual std::function<void()> record(std::function<void()> enqueue) = 0;

  // Warms the work up; every sample then runs it again.
  virtual std::unique_ptr<Sampler> sampler(TimedWork work) = 0;

  // The least step that the samplers' timer takes.
  virtual double timer_us() = 0;

  // The ceilings of this device, measured on first use. A copy counts bytes read and bytes written. Both
  // throw Disturbed.
  virtual double copy_bytes_per_s() = 0;
  virtual double matrix_flop_per_s(Dtype dtype) = 0;
};

// The key of digests().
uint64_t digest_key();

struct DeviceSurvey {
  std::vector<DeviceInfo> devices;  // the GPUs, then the CPU
  std::string why_no_gpu;           // empty if there is one
  bool has_unusable_gpu = false;    // there is none that works, but the machine has one
};

// Both start CUDA, so the supervisor calls neither.
DeviceSurvey survey_devices();
std::unique_ptr<Device> open_device(DeviceKind kind, int ordinal = 0);

// Names a range for profilers (NVTX) while it lives.
class ProfilerRange {
 public:
  explicit ProfilerRange(const std::string& name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

}  // namespace lb
