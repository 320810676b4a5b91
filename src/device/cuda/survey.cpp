#include "device/cuda/survey.hpp"

#include <algorithm>

#include "core/build_info.hpp"
#include "core/text.hpp"
#include "device/cuda/handles.hpp"
#include "device/cuda/nvml.hpp"
#include "device/gpu_presence.hpp"
#include "device/gpus.hpp"

namespace lb {
namespace cuda {
namespace {

std::string cuda_release(int version) { return text("CUDA {}.{}", version / 1000, version % 1000 / 10); }

// The newest CUDA that the driver serves; 0 with no driver.
int driver_cuda_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

struct NothingThere : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// At least 1: with no GPU it throws the reason.
int count_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorStubLibrary) throw NothingThere("libcuda.so.1 is the toolkit's stub, and no driver");
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
    throw NothingThere(text("the NVIDIA driver shows no GPU{}",
                            visible == nullptr ? "" : text(" with CUDA_VISIBLE_DEVICES={}", visible)));
  }
  if (status == cudaErrorInsufficientDriver) {
    if (driver_cuda_version() == 0) throw NothingThere("no NVIDIA driver is installed");
    throw std::runtime_error(text("the NVIDIA driver serves {}, and this build needs {}",
                                  cuda_release(driver_cuda_version()), cuda_release(CUDART_VERSION)));
  }
  require(status, "starting CUDA");
  return count;
}

// Needs no context, so the code's architecture is left out.
DeviceInfo describe_gpu(int ordinal) {
  cudaDeviceProp properties{};
  require(cudaGetDeviceProperties(&properties, ordinal), "reading the GPU's properties");
  const std::string release = driver_release();
  const std::string serves = cuda_release(driver_cuda_version());
  return {.kind = DeviceKind::cuda,
          .ordinal = ordinal,
          .name = properties.name,
          .driver = release.empty() ? serves : text("{} ({})", release, serves),
          .compute_capability = 10 * properties.major + properties.minor,
          .processors = properties.multiProcessorCount,
          .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem),
          .cache_bytes = properties.l2CacheSize,
          .shared_memory_bytes = static_cast<int64_t>(properties.sharedMemPerBlockOptin)};
}

// Starts the GPU's context, which takes a while and some of its memory.
int probe_code_architecture(const DeviceInfo& gpu) {
  require(cudaSetDevice(gpu.ordinal), "starting the GPU");
  const int architecture = current_hardware(DeviceKind::cuda).code_architecture;
  if (architecture == 0) {
    throw std::runtime_error(
        text("{} (sm_{}) cannot load this build's code ({}); build with -DCMAKE_CUDA_ARCHITECTURES=native",
             gpu.name, gpu.compute_capability, build_info().architectures));
  }
  return architecture;
}

void add_usable_gpus(DeviceSurvey& survey) {
  const int count = count_gpus();
  int current = 0;
  require(cudaGetDevice(&current), "finding the current GPU");
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    try {
      DeviceInfo gpu = describe_gpu(ordinal);
      // GPUs of one generation run the same code, so only the first of them is started.
      const auto alike =
          std::ranges::find(survey.devices, gpu.compute_capability, &DeviceInfo::compute_capability);
      gpu.code_architecture =
          alike != survey.devices.end() ? alike->code_architecture : probe_code_architecture(gpu);
      survey.devices.push_back(std::move(gpu));
    } catch (const std::runtime_error& error) {
      survey.why_no_gpu = error.what();
    }
  }
  // A GPU that is open stays the current one.
  if (cudaSetDevice(current) != cudaSuccess) cudaGetLastError();
}

}  // namespace

DeviceInfo select_gpu(int ordinal) try {
  const int count = count_gpus();
  if (ordinal < 0 || ordinal >= count) throw std::runtime_error(text("the last GPU is cuda:{}", count - 1));
  DeviceInfo gpu = describe_gpu(ordinal);
  gpu.code_architecture = probe_code_architecture(gpu);
  return gpu;
} catch (const std::runtime_error& error) {
  throw InputError(text("cannot use cuda:{}: {}", ordinal, error.what()));
}

}  // namespace cuda

DeviceSurvey survey_gpus() {
  DeviceSurvey survey;
  CudaAnswer answer = CudaAnswer::failure;
  try {
    cuda::add_usable_gpus(survey);
  } catch (const cuda::NothingThere& error) {
    survey.why_no_gpu = error.what();
    answer = CudaAnswer::nothing_there;
  } catch (const std::runtime_error& error) {
    survey.why_no_gpu = error.what();
  }
  if (!survey.devices.empty()) survey.why_no_gpu.clear();
  survey.has_unusable_gpu = survey.devices.empty() && is_gpu_present(answer);
  return survey;
}

}  // namespace lb
