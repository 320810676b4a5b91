#pragma once

#include "kernels/map/layouts.hpp"

namespace latticebench::kernels {

// Orders rows so that those of a run are close in space, and always in the same way. The result lies in the
// scratch; each y is a row.
size_t curve_order_scratch_bytes(int rows);
const uint2* order_along_curve(const RowSet& rows, void* scratch, cudaStream_t stream);

}  // namespace latticebench::kernels
