#pragma once

#include "kernels/map/brick.hpp"

namespace latticebench::kernels {

// Each split takes an equal range of the taps. Neighbouring taps share a bit where it has more than 32.
struct MaskShape {
  int splits, taps_per_split, taps_per_bit, bits;

  MaskShape(int taps, int split_count)
      : splits(split_count),
        taps_per_split(ceil_div(taps, splits)),
        taps_per_bit(ceil_div(taps_per_split, 32)),
        bits(ceil_div(taps_per_split, taps_per_bit)) {}
};

// Writes [splits, queries] masks of the taps that have an edge. `frequencies` is null, or [splits, 32] and
// receives how many masks have each bit.
void find_tap_masks(const Lookup& lookup, const BrickIndex& sources, const MaskShape& shape, uint32_t* masks,
                    unsigned* frequencies, cudaStream_t stream);

}  // namespace latticebench::kernels
