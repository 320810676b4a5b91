#pragma once

#include "kernels/conv/implicit/streamed_rings.cuh"
#include "kernels/conv/implicit/thirds_store.cuh"

namespace latticebench::kernels::streamed {

// For fp32. A warpgroup reads a stage's 32 values of its rows, and multiplies their thirds from registers.
// It then waits to add the stage's sums, while the other warpgroup has the tensor cores.
template <class S>
class ThirdsMultiplier {
 public:
  __device__ ThirdsMultiplier(Rings<S>& rings, uint32_t first_stage, int warpgroup)
      : rings_(rings),
        stages_(rings.stage_barriers),
        weights_(matrix_descriptor<64>(first_stage + S::kRowsBytes)) {
    const int row = threadIdx.x % kWarpgroup / 32 * 16 + lane_id() / 4;
    rows_ = first_stage + warpgroup * S::kGroupPanelBytes + row * S::kPanelBytes +
            swizzled_chunk(S::kPanelBytes, row, lane_id() % 4 * 2) * 16;
  }

  __device__ Batch next_batch() const {
    stages_.await_full();
    return rings_.stage_batches[stages_.slot()];
  }

  __device__ void multiply_stage(float (&sums)[S::kGroupsPerWarpgroup][S::kColumns / 2], uint32_t groups) {
    stages_.await_full();
#pragma unroll
    for (int i = 0; i < S::kGroupsPerWarpgroup; ++i) {
      if ((groups >> 2 * i & 1) != 0) multiply_group(sums[i], 2 * i * S::kGroupPanelBytes);
    }
    stages_.release();
    stages_.advance();
  }

  __device__ void finish() {}

 private:
  static_assert(S::kPanelBytes == 128 && S::kPanels == 1);

  __device__ static uint4 read_chunk(uint32_t address) {
    uint4 chunk;
    asm volatile("ld.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(chunk.x), "=r"(chunk.y), "=r"(chunk.z), "=r"(chunk.w)
                 : "r"(address)
                 : "memory");
    return chunk;
  }

  __device__ void multiply_group(float (&sums)[S::kColumns / 2], int group_offset) {
    using Half = __nv_bfloat16;
    const uint32_t rows = rows_ + stages_.slot() * S::kStageBytes + group_offset;
    const uint64_t first_weights = advanced(weights_, stages_.slot() * S::kStageBytes);
    const auto weights = [&](int third, int half) {
      return advanced(first_weights, third * S::kColumns * 64 + half * 32);
    };
    uint4 chunks[2][2], fragments[2][kThirds];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      chunks[half][0] = read_chunk(rows ^ half * 16);
      chunks[half][1] = read_chunk((rows ^ half * 16) + 8 * S::kPanelBytes);
    }
    float terms[S::kColumns / 2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      fragments_of(chunks[half][0], chunks[half][1], fragments[half]);
      begin_wgmmas();
#pragma unroll
      for (int product = 0; product < kThirdProducts - 1; ++product) {
        wgmma<Half>(terms, fragments[half][left_third(product)], weights(right_third(product), half),
                    half + product > 0);
      }
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) wgmma<Half>(terms, fragments[half][0], weights(0, half));
    finish_wgmmas();
    fence_sums(terms);
#pragma unroll
    for (int i = 0; i < S::kColumns / 2; ++i) sums[i] += terms[i];
  }

  Rings<S>& rings_;
  Pipeline<S::kStages> stages_;
  uint32_t rows_;  // the lane's first chunk; its second is the one beside it
  uint64_t weights_;
};

}  // namespace latticebench::kernels::streamed
