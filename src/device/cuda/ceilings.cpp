#include "device/cuda/ceilings.hpp"

#include <latticebench/ceilings.hpp>

#include "device/buffer.hpp"
#include "device/cuda/handles.hpp"
#include "device/cuda/harness_kernels.hpp"
#include "device/sampling.hpp"

namespace lb::cuda {
namespace {

// Magnitudes from 1/8 to 1/2, with a random sign and significand: tensor cores run faster on zeros.
Buffer random_elements(Device& device, Element element, size_t count) {
  const auto [fixed, varying] = [&]() -> std::pair<uint32_t, uint32_t> {
    switch (element) {
      case Element::f16:
        return {0x30003000, 0x87FF87FF};
      case Element::bf16:
        return {0x3E003E00, 0x80FF80FF};
      case Element::e4m3:
        return {0x20202020, 0x8F8F8F8F};
      default:
        return {0x3E000000, 0x80FFFFFF};
    }
  }();
  Buffer buffer(device, count * size_of(element));
  fill_random_bits(buffer.data(), buffer.bytes(), fixed, varying, static_cast<cudaStream_t>(device.stream()));
  return buffer;
}

}  // namespace

double measure_copy_rate(Device& device) try {
  const size_t bytes = std::min(int64_t{1} << 30, device.info().memory_bytes / 16) / 256 * 256;
  const Buffer source = random_elements(device, Element::f32, bytes / sizeof(float));
  const Buffer target(device, bytes);
  return peak_rate(device, 2.0 * static_cast<double>(bytes), [&] {
    require(cudaMemcpyAsync(target.data(), source.data(), bytes, cudaMemcpyDeviceToDevice,
                            static_cast<cudaStream_t>(device.stream())),
            "copying on the GPU");
  });
} catch (const OutOfMemory&) {
  return 0;
}

namespace {

double cublas_rate(Device& device, Dtype dtype) try {
  const int side = dtype == Dtype::fp32 || device.info().compute_capability < 80 ? 4096 : 8192;
  const size_t count = static_cast<size_t>(side) * side;
  // The halves of one random array are the two factors.
  const Buffer factors = random_elements(device, input_element(dtype), 2 * count);
  const Buffer product(device, count * size_of(output_element(dtype)));
  const Buffer workspace(device, latticebench::kCublasWorkspaceBytes);
  const auto multiply = [&] {
    multiply_squares(dtype, side, factors.data(),
                     static_cast<const std::byte*>(factors.data()) + factors.bytes() / 2, product.data(),
                     workspace.data(), static_cast<cudaStream_t>(device.stream()));
  };
  multiply();
  return peak_rate(device, 2.0 * side * side * side, multiply);
} catch (const CudaError&) {
  throw;
} catch (const std::runtime_error&) {
  // Too little memory, no cuBLAS, or a dtype that it lacks on this GPU.
  return 0;
}

}  // namespace

double measure_matrix_rate(Device& device, Dtype dtype) {
  const double rate = cublas_rate(device, dtype);
  if (dtype != Dtype::fp32 || device.info().compute_capability < 80) return rate;
  // Tensor cores make an fp32 product of six in bf16.
  return std::max(rate, cublas_rate(device, Dtype::bf16) / 6);
}

}  // namespace lb::cuda
