#pragma once

#include <cstdint>
#include <latticebench/dtype.hpp>
#include <vector>

namespace latticebench::kernels {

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

// When cuBLAS spreads a long sum over several blocks, it can leave out the last k % 64 terms: on an H100 it
// does at m = 256, n = 128, k = 39940. These products, in order, give the same c with those terms on their
// own. A 16-bit c is not split, since it would be rounded twice.
std::vector<Gemm> with_tail_apart(const Gemm& gemm);

}  // namespace latticebench::kernels
