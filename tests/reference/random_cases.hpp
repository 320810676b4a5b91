#pragma once

#include <string>

#include "core/random.hpp"
#include "reference/pose.hpp"

namespace lb::test {

struct RandomCase {
  Layer layer = bare_layer();
  reference::Sites sites;

  reference::Posed posed() const { return reference::Poser().pose(layer, sites); }
  std::string text() const;
};

// Shuffled rows from -reach to reach on each axis.
SharedRows random_rows(Random& random, int reach, double density, int batches = 1);

// A possible layer with any of the settings that the operator and the pass have, on a few dozen rows.
RandomCase random_case(Op op, Pass pass, uint64_t seed);

// A 3x3x3 submanifold convolution on random_rows.
RandomCase plain_convolution(int channels_in, int channels_out, Dtype dtype, Pass pass, int reach = 2);

// Rows that fill a bar of 3 by 3 cells along x.
SharedRows bar_of_rows(int count);

}  // namespace lb::test
