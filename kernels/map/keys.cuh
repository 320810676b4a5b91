#pragma once

#include "kernels/common/types.hpp"

// Unsigned integers that order rows by batch, then x, y and z.
namespace latticebench::kernels {

// For any row.
class alignas(16) WideKey {
 public:
  WideKey() = default;
  __device__ explicit WideKey(int4 row) : words_(with_signs_flipped(row)) {}

  __device__ int4 row() const { return with_signs_flipped(words_); }

  // The borrow of a subtraction: comparing __int128 takes twice the instructions.
  __device__ __forceinline__ bool operator<(const WideKey& other) const {
    const int4 left = words_, right = other.words_;
    uint32_t borrow;
    asm("{.reg .u32 rest; sub.cc.u32 rest, %1, %2; subc.cc.u32 rest, %3, %4; subc.cc.u32 rest, %5, %6;"
        "subc.cc.u32 rest, %7, %8; subc.u32 %0, 0, 0;}"
        : "=r"(borrow)
        : "r"(left.w), "r"(right.w), "r"(left.z), "r"(right.z), "r"(left.y), "r"(right.y), "r"(left.x),
          "r"(right.x));
    return borrow != 0;
  }

 private:
  __device__ static int4 with_signs_flipped(int4 row) {
    return {row.x ^ INT32_MIN, row.y ^ INT32_MIN, row.z ^ INT32_MIN, row.w ^ INT32_MIN};
  }

  int4 words_;
};

// For rows near the origin, which are nearly all: 9 bits of batch and 18 of each axis, 63 in all.
class PackedKey {
 public:
  __device__ static bool fits(int4 row) {
    return (shifted(row.y) | shifted(row.z) | shifted(row.w)) <= kAxisMask &&
           static_cast<uint32_t>(row.x) < 1 << 9;
  }

  PackedKey() = default;
  __device__ explicit PackedKey(uint64_t bits) : bits_(bits) {}
  __device__ explicit PackedKey(int4 row)
      : bits_(((static_cast<uint64_t>(row.x) << kAxisBits | shifted(row.y)) << kAxisBits | shifted(row.z))
                  << kAxisBits |
              shifted(row.w)) {}

  __device__ int4 row() const {
    return {static_cast<int>(bits_ >> 3 * kAxisBits), axis(2), axis(1), axis(0)};
  }
  __device__ uint64_t bits() const { return bits_; }
  __device__ bool operator<(const PackedKey& other) const { return bits_ < other.bits_; }

 private:
  static constexpr int kAxisBits = 18;
  static constexpr uint32_t kAxisMask = (1 << kAxisBits) - 1;
  static constexpr int kOrigin = 1 << (kAxisBits - 1);

  __device__ static uint32_t shifted(int cell) { return static_cast<uint32_t>(cell) + kOrigin; }
  __device__ int axis(int from_right) const {
    return static_cast<int>(bits_ >> from_right * kAxisBits & kAxisMask) - kOrigin;
  }

  uint64_t bits_;
};

}  // namespace latticebench::kernels
