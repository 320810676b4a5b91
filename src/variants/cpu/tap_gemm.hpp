#pragma once

#include <functional>

#include "variants/cpu/maps.hpp"
#include "variants/cpu/regions.hpp"
#include "variants/cpu/tap_shape.hpp"
#include "variants/variant.hpp"

namespace lb::cpu {

// Gather, GEMM and scatter for the forward pass (`gather`) or for dgrad (`reversed`). A task owns a block of
// result rows, whose sums stay in the cache while each tap multiplies the source rows where they lie.
class TapGemm {
 public:
  // Takes a finished row of sums, which it may change.
  using RowSink = std::function<void(int64_t row, std::span<float> sums)>;

  TapGemm(PlanContext& context, PlanTraits& traits, Direction direction, int block_rows);

  void pack(const float* weights, const Buffers& buffers) const;
  void run(const float* source, const Buffers& buffers, const RowSink& sink) const;
  double executed_flop() const;

 private:
  int64_t sums_pitch() const { return shape_.groups * shape_.panels.padded_columns(); }
  void add_tap(std::span<RowProduct> rows, const float* weights) const;

  bool transposed_;
  TapShape shape_;
  Table table_;
  int64_t block_rows_;
  int64_t blocks_;
  int workers_;
  Region<float> packed_, sums_;
  Region<RowProduct> rows_;
};

}  // namespace lb::cpu
