#include "kernels/cpu/panels.hpp"

#include <array>

namespace latticebench::kernels::cpu {
namespace {

// 24 sums fill most of AVX-512's 32 registers, and 12 most of the others' 16.
constexpr int most_vectors(int lanes) { return lanes == lanes_of(Simd::avx512) ? 4 : 2; }

// The loops over the tile must unroll, so that the sums stay in registers.
template <class Width, int kVectors>
void multiply_tile(const std::array<RowProduct, kTileRows>& rows, int64_t a_step, const float* panel,
                   int64_t depth) {
  typename Width::Vector sums[kTileRows][kVectors] = {};
  for (int64_t k = 0; k < depth; ++k, panel += int64_t{kVectors} * Width::kLanes) {
    typename Width::Vector b[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) Width::load(b[v], panel + v * Width::kLanes);
#pragma GCC unroll 6
    for (int r = 0; r < kTileRows; ++r) {
      const float a = rows[r].a[k * a_step];
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] += a * b[v];
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      typename Width::Vector total;
      Width::load(total, rows[r].c + v * Width::kLanes);
      total += sums[r][v];
      Width::store(rows[r].c + v * Width::kLanes, total);
    }
  }
}

template <class Width, int kVectors>
void multiply_panels(std::span<const RowProduct> rows, int64_t a_step, const float* b, int64_t depth,
                     int64_t columns) {
  constexpr int kWidth = kVectors * Width::kLanes;
  // A last, partial tile is filled up with rows that add to this.
  std::array<float, kWidth> discarded{};
  for (int64_t column = 0; column < columns; column += kWidth) {
    for (size_t first = 0; first < rows.size(); first += kTileRows) {
      std::array<RowProduct, kTileRows> tile;
      for (size_t r = 0; r < tile.size(); ++r) {
        tile[r] = first + r < rows.size() ? RowProduct{rows[first + r].a, rows[first + r].c + column}
                                          : RowProduct{rows[first].a, discarded.data()};
      }
      multiply_tile<Width, kVectors>(tile, a_step, b + column * depth, depth);
    }
  }
}

}  // namespace

// The widest tile that adds no padding beyond one vector's.
Panels::Panels(int columns, Simd widest) : columns_(columns), simd_(widest) {
  if (simd_ == Simd::avx512 && columns <= lanes_of(Simd::avx2)) simd_ = Simd::avx2;
  const int64_t needed = ceil_div<int64_t>(columns, lanes_of(simd_));
  while (vectors_ < most_vectors(lanes_of(simd_)) && needed % (int64_t{2} * vectors_) == 0) vectors_ *= 2;
}

void Panels::pack_row(const float* values, int64_t row, int64_t depth, float* b) const {
  for (int column = 0; column < columns_; column += width()) {
    float* target = b + column * depth + row * width();
    const int count = std::min(width(), columns_ - column);
    std::fill(std::copy_n(values + column, count, target), target + width(), 0.0F);
  }
}

void multiply(const Panels& panels, std::span<const RowProduct> rows, int64_t a_step, const float* b,
              int64_t depth) {
  with_simd(panels.simd(), [&]<class Width>(Width /*width*/) {
    const int64_t columns = panels.padded_columns();
    if (panels.vectors() == 1) return multiply_panels<Width, 1>(rows, a_step, b, depth, columns);
    if (panels.vectors() == 2) return multiply_panels<Width, 2>(rows, a_step, b, depth, columns);
    if constexpr (most_vectors(Width::kLanes) == 4)
      multiply_panels<Width, 4>(rows, a_step, b, depth, columns);
  });
}

}  // namespace latticebench::kernels::cpu
