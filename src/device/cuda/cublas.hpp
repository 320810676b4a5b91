#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/dtype.hpp"
#include "device/buffer.hpp"

struct cublasContext;

namespace lb::cuda {

// Row-major c[m, n] = a[m, k] b[k, n], with sums in fp32. Each pitch is the stored row's length in elements;
// 0 means no padding.
struct Gemm {
  Dtype dtype = Dtype::fp32;  // of a and b; fp8 needs b alone transposed, and gives fp16
  int m = 0, n = 0, k = 0;
  const void* a = nullptr;
  const void* b = nullptr;
  void* c = nullptr;
  bool a_transposed = false;  // stored as [k, m]
  bool b_transposed = false;  // stored as [n, k]
  bool c_fp32 = false;        // otherwise c is stored like a and b
  bool accumulate = false;    // add to c
  int a_pitch = 0, b_pitch = 0, c_pitch = 0;
  int batches = 1;  // not for fp8; the strides are the elements from one batch's matrix to the next
  int64_t a_stride = 0, b_stride = 0, c_stride = 0;
};

// Why cuBLAS cannot be loaded; none if it can. Touches no device.
std::optional<std::string> why_no_cublas();

// A handle bound to the device's stream. It has its own workspace, so its calls can be captured in a graph.
class Cublas {
 public:
  explicit Cublas(Device& device);

  // Only enqueues. Does nothing if m or n is 0; k must be positive.
  void gemm(const Gemm& gemm);

 private:
  void* stream_;
  Buffer workspace_;
  std::unique_ptr<cublasContext, void (*)(cublasContext*)> handle_;
};

// The GPU's one handle, made on first use: call this while making a plan, not while launching it.
Cublas& cublas_of(Device& device);

}  // namespace lb::cuda
