#pragma once

#include <latticebench/numerics.hpp>

#include "core/dtype.hpp"

namespace lb {

using latticebench::kFp8AccumulatorBits;
// Each declared rounding widens the real fill's bound by its own term and may thin the exact fill.
using latticebench::Numerics;

}  // namespace lb
