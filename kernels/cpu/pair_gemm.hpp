#pragma once

#include "kernels/cpu/tap_shape.hpp"
#include "kernels/map/parts.hpp"

namespace latticebench::kernels::cpu {

// x is the input row and y the output row.
inline std::span<const int2> pairs_of_tap(const PairLists& lists, int64_t tap) {
  return {lists.pairs + lists.starts[tap], lists.pairs + lists.starts[tap + 1]};
}

// The weight gradient over pair lists. A task sums one part of one tap's pairs, a block at a time; the
// parts do not depend on the thread count, and are added in order.
class PairGemm {
 public:
  PairGemm(Call& call, int block_pairs);

  void run(const float* features, const float* gradient, float* grad_weights) const;

 private:
  struct Sources {
    const float* features;
    const float* gradient;
  };

  // Odd in cache lines, so that a column of the gathered features does not crowd into a few cache sets.
  int64_t gathered_pitch() const { return (ceil_div<int64_t>(shape_.depth, 16) | 1) * 16; }
  void add_block(std::span<const int2> pairs, Sources sources, float* sums, int worker) const;
  void add_parts(float* grad_weights) const;

  TapShape shape_;
  PairLists lists_;
  int64_t taps_;
  int64_t block_pairs_;
  int64_t parts_;
  int workers_;
  float* partial_sums_;
  PerWorker<float> features_, gradient_;
  PerWorker<RowProduct> rows_;
};

}  // namespace latticebench::kernels::cpu
