#pragma once

#include <span>

#include "kernels/cpu/simd.hpp"
#include "kernels/cpu/threads.hpp"

// The matrix product under the CPU convolution: c += a b, where the rows of a and c may lie anywhere.
namespace latticebench::kernels::cpu {

constexpr int kTileRows = 6;

// How a matrix b of `columns` columns is stored: in panels as wide as one tile of registers, each panel
// row-major and the last one padded with zeros.
class Panels {
 public:
  explicit Panels(int columns, Simd widest = widest_simd());

  Simd simd() const { return simd_; }
  int vectors() const { return vectors_; }
  int width() const { return vectors_ * lanes_of(simd_); }
  int64_t padded_columns() const { return ceil_div<int64_t>(columns_, width()) * width(); }

  // Stores one row of a matrix that has `depth` of them.
  void pack_row(const float* values, int64_t row, int64_t depth, float* b) const;

 private:
  int columns_;
  Simd simd_;
  int vectors_ = 1;
};

struct RowProduct {
  const float* a;  // element k is a[k * a_step]
  float* c;        // has room for the padded columns
};

// No two of the rows may have the same c.
void multiply(const Panels& panels, std::span<const RowProduct> rows, int64_t a_step, const float* b,
              int64_t depth);

}  // namespace latticebench::kernels::cpu
