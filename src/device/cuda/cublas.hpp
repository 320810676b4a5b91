#pragma once

#include <memory>
#include <optional>
#include <string>

#include "device/buffer.hpp"
#include "device/gemm.hpp"

struct cublasContext;

namespace lb::cuda {

// Why cuBLAS cannot be loaded; none if it can. Touches no device.
std::optional<std::string> why_no_cublas();

// A handle bound to the device's stream. It has its own workspace, so its calls can be captured in a graph.
class Cublas {
 public:
  explicit Cublas(Device& device);

  // Only enqueues. Does nothing if m or n is 0; k must be positive.
  void gemm(const Gemm& gemm);

 private:
  void call(const Gemm& gemm);

  void* stream_;
  Buffer workspace_;
  std::unique_ptr<cublasContext, void (*)(cublasContext*)> handle_;
};

// The GPU's one handle, made on first use: call this while making a plan, not while launching it.
Cublas& cublas_of(Device& device);

}  // namespace lb::cuda
