#pragma once

#include "kernels/common/warp.cuh"

// A mask's sort key is its Gray rank, with the rarest taps as the top bits: masks that are adjacent in that
// order differ in one tap. A rank too long for the key is shortened as a float would be, to the position of
// its leading bit and a mantissa. Few rows have rare taps, so few bits are enough to tell those apart.
namespace latticebench::kernels {

inline int mantissa_bits_for(int mask_bits, int key_bits) {
  int mantissa = mask_bits - 1;
  while (int64_t{mask_bits + 1 - mantissa} << mantissa > int64_t{1} << key_bits) --mantissa;
  return mantissa;
}

// Each mask bit flips a fixed set of the rank's bits, so a rank is a few table look-ups.
class MaskKeys {
 public:
  // Each lane gives its bit's frequency. The whole block, of 256 threads or more, must make one, once.
  __device__ MaskKeys(unsigned frequency, int mantissa_bits) : mantissa_bits_(mantissa_bits) {
    __shared__ uint32_t flips[32];
    __shared__ uint32_t tables[kTables * 32];
    const int warp = warp_id();
    for (int bit = warp; bit < 32; bit += blockDim.x / 32) {
      const unsigned own = __shfl_sync(kFullWarp, frequency, bit);
      const int place =
          __popc(__ballot_sync(kFullWarp, frequency > own || (frequency == own && lane_id() < bit)));
      if (lane_id() == 0) flips[bit] = (2U << place) - 1;
    }
    __syncthreads();
    if (warp < kTables) {
      uint32_t entry = 0;
#pragma unroll
      for (int bit = 0; bit < kTableBits; ++bit) {
        entry ^= flips[(warp * kTableBits + bit) & 31] * (lane_id() >> bit & 1);
      }
      tables[threadIdx.x] = entry;
    }
    __syncthreads();
    tables_ = tables;
  }

  __device__ uint32_t operator()(uint32_t mask) const {
    uint32_t rank = 0;
#pragma unroll
    for (int table = 0; table < kTables; ++table)
      rank ^= tables_[table * 32 + (mask >> table * kTableBits) % 32];
    const int exponent = max(31 - __clz(static_cast<int>(rank)) - mantissa_bits_, 0);
    return (exponent << mantissa_bits_) + (rank >> exponent);
  }

 private:
  static constexpr int kTableBits = 5;  // a table then has one entry in each bank
  static constexpr int kTables = 7;

  const uint32_t* tables_;
  int mantissa_bits_;
};

}  // namespace latticebench::kernels
