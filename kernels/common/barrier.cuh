#pragma once

#include "kernels/common/mma.cuh"

// Hopper's shared-memory barriers and bulk copies.
namespace latticebench::kernels {

class Barrier {
 public:
  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }

  // Returns once the phase of this parity is over; the phase before the first counts as odd.
  __device__ void wait(uint32_t parity) const {
    uint32_t over = 0;
    do {
      asm volatile(
          "{.reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [%1], %2; selp.u32 %0, 1, 0, "
          "over;}"
          : "=r"(over)
          : "r"(address()), "r"(parity)
          : "memory");
    } while (over == 0);
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }

  // The phase then also waits for this many bytes of bulk copies.
  __device__ void arrive_expecting(uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
  }

  // Arrives when this thread's copy_or_zero calls have landed.
  __device__ void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address()) : "memory");
  }

  __device__ uint32_t address() const { return shared_address(&state_); }

 private:
  uint64_t state_;
};

__device__ __forceinline__ void bulk_copy(uint32_t target, const void* source, uint32_t bytes,
                                          Barrier& landed) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(target),
      "l"(source), "r"(bytes), "r"(landed.address())
      : "memory");
}

// Hints, which may precede await_previous_kernel(): L2 stays coherent with later writes.
__device__ __forceinline__ void prefetch_to_l2(const void* value) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(value));
}

__device__ __forceinline__ void prefetch_to_l2(const void* first, uint32_t bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes));
}

// Orders ordinary shared-memory writes before the tensor cores' and the copy engine's accesses.
__device__ __forceinline__ void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

template <class T>
__device__ __forceinline__ T& shared_object(uint32_t address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

// The first 1024-byte boundary of dynamic shared memory, as swizzled matrices need.
constexpr int kSwizzleAlignment = 1024;
__device__ __forceinline__ uint32_t aligned_shared_base() {
  extern __shared__ uint4 dynamic_shared[];
  return round_up<uint32_t>(shared_address(dynamic_shared), kSwizzleAlignment);
}

}  // namespace latticebench::kernels
