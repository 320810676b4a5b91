#pragma once

#include <cstring>

// Vector code is written once, over the compiler's vector types, and compiled for each instruction set.
// The choice is made at run time, so the binary needs no -march flag.
namespace latticebench::kernels::cpu {

// `baseline` is SSE2 or NEON.
enum class Simd { baseline, avx2, avx512 };

constexpr int lanes_of(Simd simd) { return 4 << static_cast<int>(simd); }

// The widest set that this processor has.
inline Simd widest_simd() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return Simd::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return Simd::avx2;
#endif
  return Simd::baseline;
}

// Vectors pass by reference only: by value, their calling convention would depend on the instruction set.
template <int kCount>
struct Lanes {
  static constexpr int kLanes = kCount;
  // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent vector_size from an alias.
  typedef float Vector __attribute__((vector_size(kCount * sizeof(float))));

  static void load(Vector& vector, const float* values) { std::memcpy(&vector, values, sizeof vector); }
  static void store(float* values, const Vector& vector) { std::memcpy(values, &vector, sizeof vector); }
};

namespace detail {

// Flattening copies the body, and all that it calls, into a function with the wider instruction set.
#ifdef __x86_64__
template <class Body>
[[gnu::target("avx512f,fma"), gnu::flatten]] void run_avx512(const Body& body) {
  body(Lanes<lanes_of(Simd::avx512)>{});
}

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Body& body) {
  body(Lanes<lanes_of(Simd::avx2)>{});
}
#endif

}  // namespace detail

// Calls body(Lanes<N>{}), compiled for `simd`. Call it inside a parallel region, not around one.
template <class Body>
void with_simd([[maybe_unused]] Simd simd, const Body& body) {
#ifdef __x86_64__
  if (simd == Simd::avx512) return detail::run_avx512(body);
  if (simd == Simd::avx2) return detail::run_avx2(body);
#endif
  body(Lanes<lanes_of(Simd::baseline)>{});
}

}  // namespace latticebench::kernels::cpu
