#pragma once

#include <vector>

#include "kernels/conv/gather_scatter/gather_scatter.hpp"

// Where gather-GEMM-scatter stages each tap's rows, and which taps share a GEMM call.
namespace latticebench::kernels {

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
  TapSlots slots;
  std::vector<TapBatch> batches;  // taps without pairs may be in none
  int64_t slot_count = 0;
  int64_t gathered_slots = 0;  // the identity tap's come last, and are not among these
};

// The tap that joins every row to itself, or -1.
int identity_tap(const Layer& layer);

// The identity tap gets a batch of its own. `slot_bytes` is what the GEMM moves for one slot.
Staging stage_taps(const std::vector<int32_t>& starts, int identity, Batching batching, size_t slot_bytes);

// The most slots that stage_taps gives `taps` taps of at most `tap_pairs` pairs each and `pairs` together.
int64_t most_slots(int taps, int64_t tap_pairs, int64_t pairs, Batching batching, size_t slot_bytes);

}  // namespace latticebench::kernels
