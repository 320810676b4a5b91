#pragma once

#include "kernels/common/barrier.cuh"

namespace latticebench::kernels {

// One thread's position in a ring of shared-memory slots, each with a `full` and an `empty` barrier:
//
//   producer:  await_empty(), write the slot, arrive on full(), advance()
//   consumer:  await_full(),  read the slot,  release(),        advance()
//
// So consumers wait for all of a slot's producers, and producers for all of its consumers of the lap before.
// In the first lap every slot is empty.
template <int kMostSlots>
class Pipeline {
 public:
  struct Barriers {
    Barrier full[kMostSlots], empty[kMostSlots];

    // The counts are arrivals in one lap. The block must synchronize afterwards.
    __device__ void init(int slot, int producers, int consumers) {
      full[slot].init(producers);
      empty[slot].init(consumers);
    }
  };

  __device__ explicit Pipeline(Barriers& barriers, int slots = kMostSlots)
      : barriers_(barriers), slots_(slots) {}

  __device__ int slot() const { return slot_; }
  __device__ void await_empty() const { barriers_.empty[slot_].wait(phase_ ^ 1); }
  __device__ Barrier& full() const { return barriers_.full[slot_]; }
  __device__ void await_full() const { full().wait(phase_); }
  __device__ void release() const { release(slot_); }
  __device__ void release(int held_slot) const { barriers_.empty[held_slot].arrive(); }

  __device__ void advance() {
    if (++slot_ == slots_) slot_ = 0, phase_ ^= 1;
  }
  // By at most one lap.
  __device__ Pipeline& advance(int steps) {
    slot_ += steps;
    if (slot_ >= slots_) slot_ -= slots_, phase_ ^= 1;
    return *this;
  }
  __device__ Pipeline ahead(int steps) const { return Pipeline(*this).advance(steps); }

 private:
  Barriers& barriers_;
  int slots_, slot_ = 0;
  uint32_t phase_ = 0;
};

}  // namespace latticebench::kernels
