// CPU convolutions with one fault each. Those named fatal_ take their process with them.
#include <unistd.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <utility>
#include <vector>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

// Writes the right output, and then lets `spoil` at it.
template <auto kSpoil>
const char* spoilt(const lb_call* call) {
  const PlainConv conv(*call);
  for (int64_t element = 0; element < conv.elements(); ++element) conv.write(element);
  kSpoil(conv, *call);
  return nullptr;
}

void nothing(const PlainConv& /*conv*/, const lb_call& /*call*/) {}

// Of the last row that has a neighbour at tap 4.
void lose_edge(const PlainConv& conv, const lb_call& /*call*/) {
  constexpr int kTap = 4;
  int64_t row = conv.rows - 1;
  while (row >= 0 && conv.table[kTap * conv.rows + row] < 0) --row;
  for (int n = 0; row >= 0 && n < conv.out; ++n) {
    conv.output[row * conv.out + n] -= conv.term(row * conv.out + n, kTap, kTap);
  }
}

void mirror_taps(const PlainConv& conv, const lb_call& /*call*/) {
  for (int64_t element = 0; element < conv.elements(); ++element) {
    conv.output[element] = 0;
    for (int tap = 0; tap < conv.taps; ++tap)
      conv.output[element] += conv.term(element, tap, conv.taps - 1 - tap);
  }
}

// To fp16's 11 significant bits.
float halved(float value) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1FFFU);
}

void sum_in_fp16(const PlainConv& conv, const lb_call& /*call*/) {
  for (int64_t element = 0; element < conv.elements(); ++element) {
    float& sum = conv.output[element] = 0;
    for (int tap = 0; tap < conv.taps; ++tap) sum = halved(sum + conv.term(element, tap, tap));
  }
}

void round_features(const PlainConv& conv, const lb_call& call) {
  std::vector<float> rounded(conv.features, conv.features + call.problem->rows_in * conv.in);
  for (float& value : rounded) value = halved(value);
  PlainConv coarse = conv;
  coarse.features = rounded.data();
  for (int64_t element = 0; element < conv.elements(); ++element) coarse.write(element);
}

// Right on finite numbers.
void drop_nan(const PlainConv& conv, const lb_call& /*call*/) {
  for (int64_t element = 0; element < conv.elements(); ++element) {
    if (std::isnan(conv.output[element])) conv.output[element] = 0;
  }
}

void write_nan(const PlainConv& conv, const lb_call& /*call*/) { conv.output[conv.elements() / 2] = NAN; }
void write_past_end(const PlainConv& conv, const lb_call& /*call*/) { conv.output[conv.elements()] = 0; }
void write_before_start(const PlainConv& conv, const lb_call& /*call*/) { conv.output[-1] = 0; }
void overrun_workspace(const PlainConv& /*conv*/, const lb_call& call) {
  static_cast<float*>(call.workspace)[1] = 0;
}
void change_input(const PlainConv& conv, const lb_call& /*call*/) { *const_cast<float*>(conv.features) += 1; }
void peek(const PlainConv& conv, const lb_call& call) {
  const volatile float* end = conv.features + call.problem->rows_in * conv.in;
  [[maybe_unused]] const float unused = *end;
}
void trust_workspace(const PlainConv& conv, const lb_call& call) {
  *conv.output += *static_cast<float*>(call.workspace);
}

// By one unit in the last place, which the bound allows, and never on whole numbers.
void vary(const PlainConv& conv, const lb_call& /*call*/) {
  static int64_t launches = 0;
  float& value = conv.output[launches++ % conv.elements()];
  if (value != std::round(value)) value = std::nextafter(value, 0.0F);
}

const char* skip_last_row(const lb_call* call) {
  const PlainConv conv(*call);
  for (int64_t element = 0; element < conv.elements() - conv.out; ++element) conv.write(element);
  return nullptr;
}

// Right while it is warmed up, and then as fast as can be.
const char* tire(const lb_call* call) {
  static int launches = 0;
  return ++launches <= 2 ? spoilt<nothing>(call) : nullptr;
}

void spoil_second_config(const PlainConv& conv, const lb_call& call) {
  if (std::strcmp(call.config, "second") == 0) change_input(conv, call);
}

void chatter(const PlainConv& /*conv*/, const lb_call& /*call*/) { std::puts("{\"event\": \"reply\"}"); }

void crash(const PlainConv& conv, const lb_call& /*call*/) {
  if (conv.rows >= 3) std::raise(SIGSEGV);
}
void get_killed(const PlainConv& /*conv*/, const lb_call& /*call*/) { std::raise(SIGKILL); }
void leave(const PlainConv& /*conv*/, const lb_call& /*call*/) { _exit(0); }
void hang(const PlainConv& /*conv*/, const lb_call& /*call*/) {
  for (;;) pause();
}

// Prints the process and the case, and hangs if the file hold-CHANNELS is in the working folder.
void wait_if_held(const PlainConv& conv, const lb_call& call) {
  char name[32];
  std::snprintf(name, sizeof name, "hold-%d", conv.in);
  const bool held = access(name, F_OK) == 0;
  static int last_channels = 0;
  if (std::exchange(last_channels, conv.in) == conv.in && !held) return;
  std::printf("%s %d channels in process %d.\n", held ? "holding" : "running", conv.in, getpid());
  if (held) hang(conv, call);
}

template <size_t kBytes>
const char* with_workspace(const lb_problem* problem, const char* config, lb_plan* plan) {
  plan->workspace_bytes = kBytes;
  return plain_plan(problem, config, plan);
}

// dgrad of a sum pool from the reversed table, after testing each edge against the coordinates.
const char* unpool(const lb_call* call) {
  const lb_problem& problem = *call->problem;
  const int64_t width = problem.channels_in;
  auto* const gradient = static_cast<float*>(call->grad_features);
  std::memset(gradient, 0, sizeof(float) * problem.rows_in * width);
  for (int64_t entry = 0; entry < problem.taps * problem.rows_in; ++entry) {
    const int64_t coarse = call->reversed_table[entry], fine = entry % problem.rows_in;
    if (coarse < 0) continue;
    const int64_t tap_z = entry / problem.rows_in % problem.kernel[2];
    if (call->coords_in[4 * fine + 3] != problem.stride[2] * call->coords_out[4 * coarse + 3] +
                                             problem.dilation[2] * tap_z - problem.padding[2]) {
      return "an edge disagrees with the coordinates";
    }
    for (int64_t c = 0; c < width; ++c) {
      gradient[fine * width + c] += static_cast<const float*>(call->grad_output)[coarse * width + c];
    }
  }
  return nullptr;
}

const char* plan_unpool(const lb_problem* /*problem*/, const char* /*config*/, lb_plan* plan) {
  plan->maps = LB_COORDS | LB_REVERSED_TABLE;
  return nullptr;
}

const lb_variant kVariants[] = {
    plain_variant("right", "cpu", spoilt<nothing>),
    plain_variant("lost_edge", "cpu", spoilt<lose_edge>),
    plain_variant("mirrored_taps", "cpu", spoilt<mirror_taps>),
    plain_variant("unwritten_row", "cpu", skip_last_row),
    plain_variant("nan", "cpu", spoilt<write_nan>),
    plain_variant("drops_nan", "cpu", spoilt<drop_nan>),
    plain_variant("past_end", "cpu", spoilt<write_past_end>),
    plain_variant("before_start", "cpu", spoilt<write_before_start>),
    plain_variant("past_workspace", "cpu", spoilt<overrun_workspace>, with_workspace<4>),
    plain_variant("changed_input", "cpu", spoilt<change_input>),
    plain_variant("peeking", "cpu", spoilt<peek>),
    plain_variant("tf32_features", "cpu", spoilt<round_features>),
    plain_variant("fp16_sums", "cpu", spoilt<sum_in_fp16>),
    plain_variant("dirty_workspace", "cpu", spoilt<trust_workspace>, with_workspace<4>),
    plain_variant("varying", "cpu", spoilt<vary>),
    plain_variant("tiring", "cpu", tire),
    plain_variant("one_bad_config", "cpu", spoilt<spoil_second_config>, plain_plan, "first second third"),
    plain_variant("chatty", "cpu", spoilt<chatter>),
    plain_variant("held", "cpu", spoilt<wait_if_held>),
    plain_variant("fatal_crash", "cpu", spoilt<crash>),
    plain_variant("fatal_kill", "cpu", spoilt<get_killed>),
    plain_variant("fatal_exit", "cpu", spoilt<leave>),
    plain_variant("fatal_hang", "cpu", spoilt<hang>),
    plain_variant("fatal_error", "cpu", [](const lb_call*) { return "out of luck"; }),
    plain_variant("fatal_greed", "cpu", spoilt<nothing>, with_workspace<size_t{1} << 50>),
    plain_variant("fatal_not", "cpu", spoilt<nothing>),
    {"unpool", "for tests", "cpu", "sum_pool", "dgrad", "fp32", nullptr, plan_unpool, nullptr, unpool}};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, std::size(lb::test::kVariants), lb::test::kVariants};
  return &plugin;
}
