#pragma once

#include "kernels/common/types.hpp"

// What all pools share. Arrays are row-major and 16-byte aligned; sums are fp32.
namespace latticebench::kernels {

enum class PoolKind { sum, mean, max };

inline PoolKind pool_kind_of(const Layer& layer) {
  if (layer.takes_maxima()) return PoolKind::max;
  const bool sums = layer.op == Op::sum_pool || layer.op == Op::global_sum_pool ||
                    layer.op == Op::devoxelize || (layer.op == Op::voxelize && layer.reduce == Reduce::sum);
  return sums ? PoolKind::sum : PoolKind::mean;
}

struct Pool {
  Dtype dtype = Dtype::fp32;
  PoolKind kind = PoolKind::sum;
  int channels = 0;
};

struct PoolGradient {
  const void* grad_output = nullptr;
  // For a maximum: the inputs that equal the output share its gradient evenly.
  const void* features = nullptr;
  const void* saved_output = nullptr;
  void* grad_features = nullptr;
};

}  // namespace latticebench::kernels
