#include "reference/gemm.hpp"

#include <algorithm>

namespace lb::reference {
namespace {

constexpr int kTileRows = 6;

// kTileRows by kVectors sums, held in registers. Inlined, so that it takes its caller's instruction set.
template <class T, int kVectorBytes, int kVectors>
[[gnu::always_inline]] inline void multiply_tile(const Gemm<T>& gemm, int64_t row, int64_t column) {
  // NOLINTNEXTLINE(modernize-use-using): an alias declaration loses the attributes
  typedef T Vector __attribute__((vector_size(kVectorBytes), aligned(sizeof(T)), may_alias));
  const T* a[kTileRows];
  for (int r = 0; r < kTileRows; ++r) a[r] = gemm.a + std::min(row + r, gemm.rows - 1) * gemm.a_row_step;
  Vector sums[kTileRows][kVectors] = {};
  for (int64_t k = 0; k < gemm.depth; ++k) {
    const auto* b = reinterpret_cast<const Vector*>(gemm.b + k * gemm.b_depth_step + column);
#pragma GCC unroll 6
    for (int r = 0; r < kTileRows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] += a[r][k * gemm.a_depth_step] * b[v];
    }
  }
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
    if (row + r >= gemm.rows) break;
    auto* c = reinterpret_cast<Vector*>(gemm.c[row + r] + gemm.c_offset + column);
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) c[v] += sums[r][v];
  }
}

template <class T, int kVectorBytes, int kVectors>
[[gnu::always_inline]] inline void multiply_panels(const Gemm<T> gemm, int64_t column = 0) {
  constexpr int64_t kPanel = int64_t{kVectors} * kVectorBytes / sizeof(T);
  for (; column + kPanel <= gemm.columns; column += kPanel) {
    for (int64_t row = 0; row < gemm.rows; row += kTileRows) {
      multiply_tile<T, kVectorBytes, kVectors>(gemm, row, column);
    }
  }
  if constexpr (kVectors > 1) multiply_panels<T, kVectorBytes, kVectors / 2>(gemm, column);
}

#ifdef __x86_64__
template <class T>
[[gnu::target("avx512f")]] void multiply_avx512(const Gemm<T>& gemm) {
  multiply_panels<T, 64, 4>(gemm);
}

template <class T>
[[gnu::target("avx2,fma")]] void multiply_avx2(const Gemm<T>& gemm) {
  multiply_panels<T, 32, 2>(gemm);
}
#endif

template <class T>
void multiply_widest(const Gemm<T>& gemm) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return multiply_avx512(gemm);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return multiply_avx2(gemm);
#endif
  multiply_panels<T, 16, 2>(gemm);
}

}  // namespace

void multiply_add(const Gemm<float>& gemm) { multiply_widest(gemm); }
void multiply_add(const Gemm<double>& gemm) { multiply_widest(gemm); }

}  // namespace lb::reference
