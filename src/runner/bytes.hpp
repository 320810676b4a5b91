#pragma once

#include "core/operands.hpp"
#include "device/buffer.hpp"

// Bitwise comparisons, in parallel where they are large.
namespace lb::runner {

bool same_bits(const Operands& first, const Operands& second);
bool buffer_holds(const Buffer& buffer, const void* host);

// Throws WrongAnswer, naming the buffer, if one of its guard bands is damaged.
void check_guard_bands(const Buffer& buffer, const std::string& name);

}  // namespace lb::runner
