#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/tensor.hpp"

namespace lb {

static_assert(std::endian::native == std::endian::little);

// How a file stores one number: an integer of 1, 2, 4 or 8 bytes, or a real of 2, 4 or 8.
struct NumberType {
  enum class Kind { signed_integer, unsigned_integer, real };

  Kind kind = Kind::real;
  int bytes = 4;
  bool big_endian = false;

  bool is_integer() const { return kind != Kind::real; }
  bool is_valid() const { return bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && is_integer()); }
  bool operator==(const NumberType&) const = default;

  // A call for each number shows in the time of loading.
  [[gnu::always_inline]] double read(const char* stored) const {
    if (kind == Kind::real && bytes == 4) return std::bit_cast<float>(bits<uint32_t>(stored));
    if (kind == Kind::real && bytes == 8) return std::bit_cast<double>(bits<uint64_t>(stored));
    if (kind == Kind::real) return half_value(bits<uint16_t>(stored));
    if (bytes == 1) return integer<uint8_t>(stored);
    if (bytes == 2) return integer<uint16_t>(stored);
    return bytes == 4 ? integer<uint32_t>(stored) : integer<uint64_t>(stored);
  }

 private:
  template <class Bits>
  Bits bits(const char* stored) const {
    char ordered[sizeof(Bits)];
    std::memcpy(ordered, stored, sizeof(Bits));
    if (big_endian) std::reverse(ordered, ordered + sizeof(Bits));
    return std::bit_cast<Bits>(ordered);
  }

  template <class Bits>
  double integer(const char* stored) const {
    const Bits value = bits<Bits>(stored);
    if (kind == Kind::unsigned_integer) return static_cast<double>(value);
    return static_cast<double>(static_cast<std::make_signed_t<Bits>>(value));
  }

  static double half_value(uint16_t stored) {
    double value = 0;
    decode(Element::f16, &stored, {&value, 1});
    return value;
  }
};

}  // namespace lb
