// For trials of the gate. With PLANTED, each thread of three kernels stalls before it ends, for so many
// cycles that one cost rises by 3% on an H100, with the cases of trial.json.
#include <array>

#include "each.hpp"

namespace lb::test {
namespace {

#ifdef PLANTED
constexpr int kShortStall = 560, kLongStall = 29'300, kMapStall = 560;
#else
constexpr int kShortStall = 0, kLongStall = 0, kMapStall = 0;
#endif

LB_ANYWHERE void stall(int cycles) {
#ifdef __CUDA_ARCH__
  for (const long long start = clock64(); cycles > 0 && clock64() - start < cycles;) {
  }
#else
  for (int cycle = 0; cycle < cycles; ++cycle) asm volatile("");
#endif
}

const char* convolve(const lb_call* call, int rounds, int stall_cycles) {
  PlainConv conv(*call);
  if (call->schedule != nullptr) conv.table = static_cast<const int32_t*>(call->schedule);
  return each(call, conv.elements(), [=] LB_ANYWHERE(int64_t element) {
    for (int round = 0; round < rounds; ++round) {
      conv.write(element);
      asm volatile("" ::: "memory");  // so that no round is left out
    }
    stall(stall_cycles);
  });
}

const char* plan_own_table(const lb_problem* problem, const char* config, lb_plan* plan) {
  plan->schedule_bytes = sizeof(int32_t) * problem->taps * problem->rows_out;
  return plain_plan(problem, config, plan);
}

// Its schedule_us is this copy and the library's search for the table.
const char* copy_table(const lb_call* call) {
  const int32_t* source = call->table;
  auto* const target = static_cast<int32_t*>(call->schedule);
  return each(call, call->problem->taps * call->problem->rows_out, [=] LB_ANYWHERE(int64_t entry) {
    target[entry] = source[entry];
    stall(kMapStall);
  });
}

const char* convolve_once(const lb_call* call) { return convolve(call, 1, 0); }

lb_variant own_table_variant() {
  lb_variant variant = plain_variant("planted_map", kDevice, convolve_once, plan_own_table);
  variant.schedule = copy_table;
  return variant;
}

const std::array<lb_variant, 4> kVariants{
    plain_variant("planted_short", kDevice,
                  [](const lb_call* call) { return convolve(call, 17, kShortStall); }),
    plain_variant("planted_long", kDevice,
                  [](const lb_call* call) { return convolve(call, 51, kLongStall); }),
    own_table_variant(), plain_variant("steady", kDevice, convolve_once)};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, lb::test::kVariants.size(), lb::test::kVariants.data()};
  return &plugin;
}
