#pragma once

#include "variants/cpu/maps.hpp"
#include "variants/cpu/regions.hpp"
#include "variants/cpu/tap_shape.hpp"
#include "variants/variant.hpp"

namespace lb::cpu {

// The weight gradient over pair lists. A task sums one part of one tap's pairs, a block at a time; the
// parts do not depend on the thread count, and are added in order.
class PairGemm {
 public:
  PairGemm(PlanContext& context, PlanTraits& traits, int block_pairs);

  void run(const float* features, const float* gradient, const Buffers& buffers) const;

 private:
  struct Sources {
    const float* features;
    const float* gradient;
  };

  // Odd in cache lines, so that a column of the gathered features does not crowd into a few cache sets.
  int64_t gathered_pitch() const { return (divide_up(shape_.depth, 16) | 1) * 16; }
  void add_block(std::span<const Pair> pairs, Sources sources, float* sums, void* workspace,
                 int worker) const;
  void add_parts(const float* parts, float* grad_weights) const;

  TapShape shape_;
  PairLists lists_;
  int64_t taps_;
  int64_t block_pairs_;
  int64_t parts_;
  int workers_;
  Region<float> partial_sums_, features_, gradient_;
  Region<RowProduct> rows_;
};

}  // namespace lb::cpu
