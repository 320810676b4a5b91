#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

// The kernel library needs only the CUDA runtime. Its .hpp files are plain C++17; .cuh files need nvcc.
// Launch functions only enqueue, on the caller's stream and memory, and accept zero rows.
namespace lb::kernels {

// The precision of features and weights. Results are stored the same way, except that e4m3 gives f16.
enum class Scalar { f32, tf32, f16, bf16, e4m3 };

constexpr int size_of(Scalar scalar) {
  return scalar == Scalar::e4m3 ? 1 : scalar == Scalar::f16 || scalar == Scalar::bf16 ? 2 : 4;
}

// Every edge obeys fine = stride * coarse + dilation * tap - padding, per axis.
struct Window {
  int3 kernel, stride, padding, dilation;

  __host__ __device__ int taps() const { return kernel.x * kernel.y * kernel.z; }
};

struct CudaError : std::runtime_error {
  CudaError(cudaError_t status, const char* action)
      : std::runtime_error(std::string(action) + ": " + cudaGetErrorString(status)), code(status) {}
  cudaError_t code;
};

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) throw CudaError(status, action);
}

template <class T>
__host__ __device__ constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
__host__ __device__ constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

// Hands out aligned pieces of one allocation. Run the same code on a null base to learn its size.
class Arena {
 public:
  explicit Arena(void* base = nullptr) : base_(static_cast<char*>(base)) {}

  template <class T>
  T* take(size_t count) {
    const size_t start = bytes_;
    bytes_ += round_up<size_t>(count * sizeof(T), 256);
    return base_ == nullptr ? nullptr : reinterpret_cast<T*>(base_ + start);
  }
  size_t bytes() const { return bytes_; }

 private:
  char* base_;
  size_t bytes_ = 0;
};

}  // namespace lb::kernels
