#pragma once

#include <functional>

#include "kernels/cpu/tap_shape.hpp"
#include "kernels/map/parts.hpp"

namespace latticebench::kernels::cpu {

// Gather, GEMM and scatter for the forward pass or for dgrad. A task owns a block of
// result rows, whose sums stay in the cache while each tap multiplies the source rows where they lie.
class TapGemm {
 public:
  // Takes a finished row of sums, which it may change.
  using RowSink = std::function<void(int64_t row, std::span<float> sums)>;

  // Takes its memory, and packs the weights if that is the call's step.
  TapGemm(Call& call, int block_rows);

  void run(const float* source, const RowSink& sink) const;
  double executed_flop() const;

 private:
  int64_t sums_pitch() const { return shape_.groups * shape_.panels.padded_columns(); }
  void pack(const float* weights) const;
  void add_tap(std::span<RowProduct> rows, const float* weights) const;

  bool transposed_;
  TapShape shape_;
  Table table_;
  int64_t block_rows_;
  int64_t blocks_;
  int workers_;
  float* packed_;
  PerWorker<float> sums_;
  PerWorker<RowProduct> rows_;
};

}  // namespace latticebench::kernels::cpu
