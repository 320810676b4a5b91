#pragma once

#include "python/layers/interface.hpp"

namespace latticebench::layers {

// Its memory is PyTorch's, and so is reused in the order of the stream that is current when it is allocated.
Cloud open_cloud(const Torch& torch, DeviceKind device, int ordinal, Stream stream, int threads);

// Readies the calling thread for the cloud's work.
void enter(const Cloud& cloud);

// The layer's output rows within `extent` of its input; a count above the capacity if they do not fit.
int find_rows(const Cloud& cloud, const Geometry& geometry, Axes extent, const Rows& source, int4* found,
              int capacity);

}  // namespace latticebench::layers
