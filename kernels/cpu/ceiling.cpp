#include <latticebench/ceilings.hpp>

#include "kernels/cpu/simd.hpp"

namespace latticebench {
namespace {

constexpr int kFmaChains = 12;  // enough to hide the latency of two pipes, and few enough for 16 registers
constexpr int kFmaSteps = 200'000;

template <class Width>
void run_fma_chains(Width /*width*/) {
  volatile float opaque = 0.5F;
  const float factor = opaque;
  typename Width::Vector chains[kFmaChains] = {};
  for (int i = 0; i < kFmaChains; ++i) chains[i] += factor * static_cast<float>(i);
  for (int step = 0; step < kFmaSteps; ++step) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = chain * factor + factor;
  }
  typename Width::Vector total = {};
  for (const auto& chain : chains) total += chain;
  for (int lane = 0; lane < Width::kLanes; ++lane) opaque = total[lane];
}

}  // namespace

double spin_multiply_adds() {
  const kernels::cpu::Simd simd = kernels::cpu::widest_simd();
#pragma omp parallel
  with_simd(simd, [](auto width) { run_fma_chains(width); });
  return 2.0 * kFmaChains * kFmaSteps * lanes_of(simd) * current_hardware(DeviceKind::cpu).processors;
}

}  // namespace latticebench
