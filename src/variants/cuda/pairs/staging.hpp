#pragma once

#include <vector>

#include "kernels/conv/gather_scatter.hpp"
#include "variants/plan_context.hpp"

// Where gather-GEMM-scatter stages each tap's rows, and which taps share a GEMM call.
namespace lb::cuda {

// PairLists::starts on the host. Each build of the product waits for the GPU and renews them.
const std::vector<int32_t>& host_pair_starts(PlanContext& context);

// The table of kernels::rank_pairs for the problem's pass.
kernels::Table pair_ranks(PlanContext& context);

enum class Batching {
  per_tap,
  mirrored,  // a tap with its opposite, which in a submanifold layer has as many pairs
  adjacent   // consecutive taps, as long as their padding costs less than another call
};

// One GEMM call. Its taps' slots follow each other, each tap's padded to `rows`.
struct TapBatch {
  int first_tap = 0;
  int tap_step = 1;
  int taps = 1;
  int rows = 0;
};

struct Staging {
  kernels::TapSlots slots;
  std::vector<TapBatch> batches;  // taps without pairs may be in none
  int64_t slot_count = 0;
  int64_t gathered_slots = 0;  // the identity tap's come last, and are not among these
};

// The tap that joins every row to itself, or -1.
int identity_tap(const Layer& layer);

// The identity tap gets a batch of its own. `slot_bytes` is what the GEMM moves for one slot.
Staging stage_taps(const std::vector<int32_t>& starts, int identity, Batching batching, size_t slot_bytes);

}  // namespace lb::cuda
