#pragma once

#include <cstdint>

namespace lb::reference {

// Columns come in multiples of this, so that every instruction set works on whole vectors.
constexpr int64_t kColumnMultiple = 16;

// c[row][column] += the sum over k of a(row, k) * b(k, column).
template <class T>
struct Gemm {
  int64_t rows, columns, depth;
  const T* a;
  int64_t a_row_step, a_depth_step;
  const T* b;
  int64_t b_depth_step;
  T* const* c;       // one pointer per row
  int64_t c_offset;  // added to each
};

// On one thread, with the widest vectors that the processor has.
void multiply_add(const Gemm<float>& gemm);
void multiply_add(const Gemm<double>& gemm);

}  // namespace lb::reference
