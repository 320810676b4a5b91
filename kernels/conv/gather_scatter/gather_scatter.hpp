#pragma once

#include "kernels/conv/pairs/operands.hpp"

// The steps before and after the dense products of gather-GEMM-scatter, each one launch for all taps.
namespace latticebench::kernels {

// The slots travel as a kernel argument.
constexpr int kMostStagedTaps = 729;

// A staging array has a row, or slot, for each pair: a tap's n-th pair is in slot first[tap] + n.
struct TapSlots {
  int32_t first[kMostStagedTaps] = {};
};

// ranks[tap * target_rows + row] = n if the row is the target of the tap's n-th pair, else -1.
void rank_pairs(const DirectedPairs& pairs, int target_rows, int32_t* ranks, cudaStream_t stream);

struct Gather {
  DirectedPairs pairs;
  const void* source = nullptr;
  void* staged = nullptr;
  int row_bytes = 0;     // of both, a multiple of 16
  int skipped_tap = -1;  // one that joins each row to itself is multiplied where it lies
};

void gather_rows(const Gather& gather, const TapSlots& slots, cudaStream_t stream);

struct Scatter {
  Dtype dtype = Dtype::fp16;
  Table ranks;                     // from rank_pairs
  const void* products = nullptr;  // [slots, aligned_pitch(channels)]
  bool products_fp32 = true;       // otherwise they are stored like the target
  Epilogue epilogue;
  void* target = nullptr;  // [ranks.rows, channels]
  int channels = 0;
};

// Each target row adds up its own products in tap order, and is written once: deterministic.
void scatter_products(const Scatter& scatter, const TapSlots& slots, cudaStream_t stream);

}  // namespace latticebench::kernels
