#pragma once

#include <cstdint>

#include "core/layer.hpp"
#include "core/rows.hpp"

namespace lb {

// A layer on concrete rows. "Input" and "output" always mean those of the forward pass.
// A variant may size its buffers from `output` and `edges`, but finds generated rows and all edges itself.
struct Problem {
  Layer layer = bare_layer();
  SharedRows input;     // null for voxelize
  SharedRows output;    // null for devoxelize; the same object as `input` for submanifold
  SharedPoints points;  // for voxelize and devoxelize only
  int64_t edges = 0;

  int64_t rows_in() const { return input ? input->size() : points->size(); }
  int64_t rows_out() const { return output ? output->size() : points->size(); }
  int batches() const { return input ? input->batches : points->batches; }
};

// Edges per output row.
inline double density_of(int64_t edges, int64_t rows) {
  return rows == 0 ? 0 : static_cast<double>(edges) / static_cast<double>(rows);
}

// Multiplies and adds that the mathematics needs: none for padding or for absent neighbours.
double useful_flop(const Problem& problem);

// Every operand read or written once; with the FLOP it gives the floor under any kernel's time.
double least_bytes(const Problem& problem);

}  // namespace lb
