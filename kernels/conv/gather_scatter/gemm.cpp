#include "kernels/conv/gather_scatter/gemm.hpp"

namespace latticebench::kernels {
namespace {

constexpr int kBlockTerms = 64;
constexpr int kLongestShortSum = 256;

}  // namespace

std::vector<Gemm> with_tail_apart(const Gemm& gemm) {
  const bool stores_fp32 = gemm.c_fp32 || output_element(gemm.dtype) == Element::f32;
  if (!stores_fp32 || gemm.k <= kLongestShortSum || gemm.k % kBlockTerms == 0) return {gemm};

  Gemm body = gemm;
  body.k -= gemm.k % kBlockTerms;
  if (gemm.a_pitch == 0) body.a_pitch = gemm.a_transposed ? gemm.m : gemm.k;
  if (gemm.b_pitch == 0) body.b_pitch = gemm.b_transposed ? gemm.k : gemm.n;

  const auto past_body = [&](const void* matrix, int term_stride) {
    return static_cast<const char*>(matrix) + size_of(input_element(gemm.dtype)) * body.k * term_stride;
  };
  Gemm tail = body;
  tail.k = gemm.k - body.k;
  tail.a = past_body(gemm.a, gemm.a_transposed ? body.a_pitch : 1);
  tail.b = past_body(gemm.b, gemm.b_transposed ? 1 : body.b_pitch);
  tail.accumulate = true;
  return {body, tail};
}

}  // namespace latticebench::kernels
