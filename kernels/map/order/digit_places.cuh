#pragma once

#include "kernels/common/warp.cuh"

// One block's share of a stable radix pass. The block has a thread for each digit.
namespace latticebench::kernels {

constexpr int kDigitBits = 9;
constexpr int kDigits = 1 << kDigitBits;

// Each warp holds a run of the block's items.
template <int kItems>
__device__ __forceinline__ int item_position(int item) {
  return (threadIdx.x / 32 * kItems + item) * 32 + lane_id();
}

__device__ __forceinline__ unsigned lanes_with_digit(unsigned digit) {
  unsigned lanes = kFullWarp;
#pragma unroll
  for (int bit = 0; bit < kDigitBits; ++bit) {
    // In C++ this takes twice the instructions, and they are half of a pass.
    unsigned agreeing;
    asm volatile(
        "{ .reg .pred is_set;\n"
        "setp.ne.u32 is_set, %1, 0;\n"
        "vote.sync.ballot.b32 %0, is_set, 0xFFFFFFFF;\n"
        "@!is_set not.b32 %0, %0; }"
        : "=r"(agreeing)
        : "r"(digit & 1U << bit));
    lanes &= agreeing;
  }
  return lanes;
}

// The whole block makes one, calls start_digits, and then reads its items' places.
template <int kItems>
class DigitPlaces {
 public:
  // The low bits of key(item) are its digit.
  template <class Key>
  __device__ explicit DigitPlaces(Key key) {
    __shared__ Shared shared;
    shared_ = &shared;
    uint16_t* const counts = shared.warp_counts[threadIdx.x / 32];
#pragma unroll
    for (int digit = 0; digit < kDigits; digit += 32 * 8)
      reinterpret_cast<uint4*>(counts + digit)[lane_id()] = {};
    unsigned peers[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      digits_[i] = key(i) % kDigits;
      peers[i] = lanes_with_digit(digits_[i]);
    }
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      __syncwarp();
      in_warp_[i] = counts[digits_[i]] + __popc(peers[i] & ((1U << lane_id()) - 1));
      __syncwarp();
      const bool is_last_peer = peers[i] >> lane_id() == 1;
      if (is_last_peer) counts[digits_[i]] = static_cast<uint16_t>(in_warp_[i] + 1);
    }
    __syncthreads();
    unsigned counts_by_warp[kWarps];
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) counts_by_warp[warp] = shared.warp_counts[warp][threadIdx.x];
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) {
      shared.warp_counts[warp][threadIdx.x] = static_cast<uint16_t>(own_digit_count_);
      own_digit_count_ += counts_by_warp[warp];
    }
  }

  // How many of the block's items have the digit threadIdx.x.
  __device__ unsigned own_digit_count() const { return own_digit_count_; }

  // The block's items with the digit threadIdx.x start `offset` after the sum of the lower digits' `total`.
  __device__ void start_digits(unsigned total, unsigned offset) const {
    const int warp = threadIdx.x / 32;
    const unsigned in_warp = warp_prefix(total);
    if (lane_id() == 31) shared_->warp_totals[warp] = in_warp + total;
    __syncthreads();
    shared_->starts[threadIdx.x] =
        offset + in_warp + warp_sum(lane_id() < warp ? shared_->warp_totals[lane_id()] : 0);
    __syncthreads();
  }

  __device__ unsigned operator[](int item) const {
    const unsigned digit = digits_[item];
    return shared_->starts[digit] + shared_->warp_counts[threadIdx.x / 32][digit] + in_warp_[item];
  }

 private:
  static constexpr int kWarps = kDigits / 32;
  static_assert(kItems * kDigits <= UINT16_MAX);

  struct alignas(16) Shared {
    uint16_t warp_counts[kWarps][kDigits];  // at the end, the sums over the warps before
    unsigned starts[kDigits];
    unsigned warp_totals[kWarps];
  };

  Shared* shared_;
  unsigned digits_[kItems];
  unsigned in_warp_[kItems];  // earlier items of the warp with the same digit
  unsigned own_digit_count_ = 0;
};

}  // namespace latticebench::kernels
