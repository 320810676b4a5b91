#pragma once

#include <type_traits>

#include "kernels/common/scalar.cuh"

// Warp-level tensor-core and copy instructions, for every architecture from sm_75 on.
// The PTX wrappers in this folder are our own because CUDA 12.0 has no cuda::ptx.
namespace latticebench::kernels {

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// d[16x8] += a[16 x 32 bytes] * b[32 bytes x 8]. In 32-bit words the fragments are the same for every T.
// With g = lane / 4 and q = lane % 4: a = {(row g, word q), (g + 8, q), (g, q + 4), (g + 8, q + 4)},
// b = {(column g, word q), (g, q + 4)}, d = {(g, 2q), (g, 2q + 1), (g + 8, 2q), (g + 8, 2q + 1)}.
// bf16 and tf32 need sm_80 and e4m3 needs sm_89 and CUDA 12.4; older code traps, so callers check.
template <class T>
__device__ __forceinline__ void mma(float (&d)[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3,
                                    uint32_t b0, uint32_t b1) {
#define LB_MMA(shape, type)                                   \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type \
      ".f32 "                                                 \
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])        \
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, __half>) {
    LB_MMA("m16n8k16", "f16");
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    LB_MMA("m16n8k16", "bf16");
  } else if constexpr (std::is_same_v<T, Tf32>) {
    LB_MMA("m16n8k8", "tf32");
  } else {
#if __CUDA_ARCH__ >= 890 && LB_HAS_FP8_MMA
    LB_MMA("m16n8k32", "e4m3");
#else
    __trap();
#endif
  }
#else
  if constexpr (std::is_same_v<T, __half>) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
  } else {
    __trap();
  }
#endif
#undef LB_MMA
}

// Four 8x8 matrices of 16-bit values; lane i gives the address of row i % 8 of matrix i / 8.
template <bool kTransposed>
__device__ __forceinline__ void load_matrices(uint32_t (&words)[4], uint32_t address) {
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(address)
                 : "memory");
  }
}

// Copies 16 bytes to shared memory, or zeros without reading `source`. Asynchronous from sm_80 on.
__device__ __forceinline__ void copy_or_zero(uint32_t target, const void* source, bool present) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{.reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, absent;}" ::
          "r"(target),
      "l"(source), "r"(static_cast<uint32_t>(present))
      : "memory");
#else
  const uint4 words = present ? __ldg(static_cast<const uint4*>(source)) : uint4{};
  asm volatile("st.shared.v4.b32 [%0], {%1,%2,%3,%4};" ::"r"(target), "r"(words.x), "r"(words.y),
               "r"(words.z), "r"(words.w)
               : "memory");
#endif
}

__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most kPending of this thread's committed groups are in flight.
template <int kPending>
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

}  // namespace latticebench::kernels
