#pragma once

#include "kernels/common/mma.cuh"

// Hopper's warpgroup multiply. Only code under LB_HOPPER may use it.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define LB_HOPPER 1
#else
#define LB_HOPPER 0
#ifdef __CUDA_ARCH__
// What only that code uses would be reported as unused. The pass for Hopper still finds what truly is.
#pragma nv_diag_suppress 177
#endif
#endif

namespace latticebench::kernels {

constexpr int kWarpgroup = 128;

// A matrix in shared memory whose rows of kRowBytes (64 or 128) are swizzled and start on a 1024-byte
// boundary. `panel_bytes` matters only to transposed operands: the distance from one 64 columns to the next.
template <int kRowBytes>
__device__ __forceinline__ uint64_t matrix_descriptor(uint32_t address, uint32_t panel_bytes = 16) {
  static_assert(kRowBytes == 64 || kRowBytes == 128);
  constexpr uint64_t kSwizzle = kRowBytes == 128 ? 1 : 2;
  constexpr uint64_t kEightRows = 8 * kRowBytes;
  return (address & 0x3FFFF) >> 4 | uint64_t{panel_bytes >> 4} << 16 | kEightRows >> 4 << 32 | kSwizzle << 62;
}

// The same matrix, `bytes` further on.
__device__ __forceinline__ uint64_t advanced(uint64_t descriptor, uint32_t bytes) {
  return descriptor >> 32 << 32 | (static_cast<uint32_t>(descriptor) + (bytes >> 4));
}

__device__ __forceinline__ void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ __forceinline__ void commit_wgmmas() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits until at most kPending of this warpgroup's committed groups are in flight.
template <int kPending>
__device__ __forceinline__ void await_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

__device__ __forceinline__ void finish_wgmmas() {
  commit_wgmmas();
  await_wgmmas<0>();
}

// Keeps the compiler from moving uses of the sums across the instructions above.
template <int kCount>
__device__ __forceinline__ void fence_sums(float (&sums)[kCount]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// clang-format off
#define LB_SUMS_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define LB_SUMS_16(i) LB_SUMS_4(i), LB_SUMS_4(i + 4), LB_SUMS_4(i + 8), LB_SUMS_4(i + 12)
#define LB_SUMS_N32 LB_SUMS_16(0)
#define LB_SUMS_N64 LB_SUMS_N32, LB_SUMS_16(16)
#define LB_SUMS_N96 LB_SUMS_N64, LB_SUMS_16(32)
#define LB_SUMS_N128 LB_SUMS_N96, LB_SUMS_16(48)
#define LB_SUMS_N256 LB_SUMS_N128, LB_SUMS_16(64), LB_SUMS_16(80), LB_SUMS_16(96), LB_SUMS_16(112)
#define LB_LIST_N32 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define LB_LIST_N64 LB_LIST_N32 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define LB_LIST_N96 LB_LIST_N64 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define LB_LIST_N128 LB_LIST_N96 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define LB_LIST_N256 LB_LIST_N128 \
  ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79" \
  ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95" \
  ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111" \
  ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"

// `adds` is the operand that says whether the sums are added to, or replaced.
#define LB_WGMMA(n, depth, type, operands, adds, tail, ...)                                           \
  asm volatile("{.reg .pred adds; setp.ne.u32 adds, " adds ", 0;"                                     \
               "wgmma.mma_async.sync.aligned.m64n" #n "k" #depth ".f32." #type "." #type " "          \
               "{" LB_LIST_N##n "}, " operands ", adds, 1, 1" tail ";}" : LB_SUMS_N##n : __VA_ARGS__)

// `transposes` is the tail of flags that only the 16-bit types have.
#define LB_WGMMA_OF_TYPE(n, operands, adds, transposes, ...)                                          \
  if constexpr (std::is_same_v<T, __half>) {                                                          \
    LB_WGMMA(n, 16, f16, operands, adds, transposes, __VA_ARGS__);                                    \
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {                                            \
    LB_WGMMA(n, 16, bf16, operands, adds, transposes, __VA_ARGS__);                                   \
  } else if constexpr (std::is_same_v<T, Tf32>) {                                                     \
    LB_WGMMA(n, 8, tf32, operands, adds, "", __VA_ARGS__);                                            \
  } else {                                                                                            \
    LB_WGMMA(n, 32, e4m3, operands, adds, "", __VA_ARGS__);                                           \
  }

// d[64 x 2 kSums] += a[64 x 32 bytes] * b[32 bytes x 2 kSums], or = unless it `adds`. Each warp holds 16 rows, as
// a row of mma()'s fragments. Shared-memory rows run along the summed axis or, if transposed, across it.
template <class T, bool kTransposed = false, int kSums>
__device__ __forceinline__ void wgmma(float (&d)[kSums], uint64_t a, uint64_t b, bool adds = true) {
  static_assert(kSums == 16 || kSums == 32 || kSums == 48 || kSums == 64 || kSums == 128);
  static_assert(!kTransposed || sizeof(T) == 2);
#define LB_INPUTS "l"(a), "l"(b), "r"(int{adds}), "n"(int{kTransposed})
  if constexpr (kSums == 16) { LB_WGMMA_OF_TYPE(32, "%16, %17", "%18", ", %19, %19", LB_INPUTS) }
  if constexpr (kSums == 32) { LB_WGMMA_OF_TYPE(64, "%32, %33", "%34", ", %35, %35", LB_INPUTS) }
  if constexpr (kSums == 48) { LB_WGMMA_OF_TYPE(96, "%48, %49", "%50", ", %51, %51", LB_INPUTS) }
  if constexpr (kSums == 64) { LB_WGMMA_OF_TYPE(128, "%64, %65", "%66", ", %67, %67", LB_INPUTS) }
  if constexpr (kSums == 128) { LB_WGMMA_OF_TYPE(256, "%128, %129", "%130", ", %131, %131", LB_INPUTS) }
#undef LB_INPUTS
}

// The same with `a` in registers, as mma()'s fragment.
template <class T, int kSums>
__device__ __forceinline__ void wgmma(float (&d)[kSums], uint4 a, uint64_t b, bool adds = true) {
  static_assert(kSums == 16 || kSums == 32 || kSums == 48 || kSums == 64);
#define LB_INPUTS "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(int{adds})
  if constexpr (kSums == 16) { LB_WGMMA_OF_TYPE(32, "{%16,%17,%18,%19}, %20", "%21", ", 0", LB_INPUTS) }
  if constexpr (kSums == 32) { LB_WGMMA_OF_TYPE(64, "{%32,%33,%34,%35}, %36", "%37", ", 0", LB_INPUTS) }
  if constexpr (kSums == 48) { LB_WGMMA_OF_TYPE(96, "{%48,%49,%50,%51}, %52", "%53", ", 0", LB_INPUTS) }
  if constexpr (kSums == 64) { LB_WGMMA_OF_TYPE(128, "{%64,%65,%66,%67}, %68", "%69", ", 0", LB_INPUTS) }
#undef LB_INPUTS
}
// clang-format on

}  // namespace latticebench::kernels
