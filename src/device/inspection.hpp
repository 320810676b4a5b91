#pragma once

#include <cstddef>
#include <cstdint>

#include "core/dtype.hpp"
#include "core/random.hpp"

#ifdef __CUDACC__
#define LB_HOST_DEVICE __host__ __device__
#else
#define LB_HOST_DEVICE
#endif

// What a device can tell about its memory without a download. The CPU and the GPU share the arithmetic.
namespace lb {

struct Region {
  const void* memory = nullptr;
  size_t bytes = 0;
};

// A region's digest is the sum of these over its little-endian 8-byte words, the last one padded with zeros.
LB_HOST_DEVICE inline uint64_t digest_term(const Region& region, size_t index, uint64_t key) {
  uint64_t word = 0;
  if (8 * index + 8 <= region.bytes && reinterpret_cast<uintptr_t>(region.memory) % 8 == 0) {
    word = static_cast<const uint64_t*>(region.memory)[index];
  } else {
    for (size_t i = 0; i < 8 && 8 * index + i < region.bytes; ++i) {
      word |= uint64_t{static_cast<const uint8_t*>(region.memory)[8 * index + i]} << (8 * i);
    }
  }
  return mix_bits(word ^ (key + index * 0x9E3779B97F4A7C15));
}

// Three arrays of fp32, fp16 or bf16. Asks if lowest <= value <= highest everywhere, which NaN never is.
struct Bracket {
  const void *values = nullptr, *lowest = nullptr, *highest = nullptr;
  int64_t count = 0;
  Element element = Element::f32;
};

// Floats of any format have the order of their sign and magnitude, in which -0 is 0 and NaN lies past
// infinity.
template <class Bits>
LB_HOST_DEVICE int32_t rank_at(const void* array, int64_t index) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  const Bits bits = static_cast<const Bits*>(array)[index];
  const auto magnitude = static_cast<int32_t>(bits & (kSign - 1));
  return (bits & kSign) != 0 ? -magnitude : magnitude;
}

template <class Bits>
LB_HOST_DEVICE bool is_outside(const Bracket& bracket, int64_t index) {
  const int32_t infinity =
      sizeof(Bits) == 4 ? 0x7F800000 : (bracket.element == Element::f16 ? 0x7C00 : 0x7F80);
  const int32_t value = rank_at<Bits>(bracket.values, index);
  const int32_t lowest = rank_at<Bits>(bracket.lowest, index);
  const int32_t highest = rank_at<Bits>(bracket.highest, index);
  return lowest < -infinity || value < lowest || value > highest || highest > infinity;
}

}  // namespace lb
