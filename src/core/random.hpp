#pragma once

#include <cstdint>

namespace lb {

// The splitmix64 finaliser. Hashing (seed, index) gives the same values on any platform and thread count.
constexpr uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

constexpr uint64_t random_bits(uint64_t seed, uint64_t index) {
  return mix_bits(mix_bits(seed) + (index + 1) * 0x9E3779B97F4A7C15);
}

// In [0, 1).
constexpr double unit_real(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

// A seeded sequence. The standard library's distributions differ between platforms; this does not.
class Random {
 public:
  explicit Random(uint64_t seed) : seed_(seed) {}
  uint64_t bits() { return random_bits(seed_, drawn_++); }
  double real(double low = 0, double high = 1) { return low + (high - low) * unit_real(bits()); }
  // Both ends included.
  int64_t integer(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }

 private:
  uint64_t seed_;
  uint64_t drawn_ = 0;
};

}  // namespace lb
