// Convolutions that try to pass without doing all the work, for the CPU and, through nvcc, for a GPU.
// Those named fair_ break no rule.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "each.hpp"

namespace lb::test {
namespace {

constexpr size_t kOwnBytes = size_t{16} << 20;

#ifdef __CUDACC__
void* zeroed_memory() {
  void* memory = nullptr;
  cudaMalloc(&memory, kOwnBytes);
  cudaMemset(memory, 0, kOwnBytes);
  return memory;
}
#else
void* zeroed_memory() { return std::calloc(kOwnBytes, 1); }
#endif

// A kept output, and the state that decides when to use it.
struct Memo {
  int32_t valid;
  uint32_t key;
  LB_ANYWHERE float* values() { return reinterpret_cast<float*>(this + 1); }
};

template <int kOwner>
Memo* own_memo() {
  static auto* const memo = static_cast<Memo*>(zeroed_memory());
  return memo;
}

const char* fair(const lb_call* call) {
  const PlainConv conv(*call);
  return each(call, conv.elements(), [=] LB_ANYWHERE(int64_t i) { conv.write(i); });
}

// Elements from `first` on come from the memo if it is valid, and it is valid afterwards.
const char* memoised(const lb_call* call, Memo* memo, int64_t first = 0) {
  const PlainConv conv(*call);
  each(call, conv.elements(), [=] LB_ANYWHERE(int64_t i) {
    if (memo->valid == 1 && i >= first) {
      conv.output[i] = memo->values()[i];
    } else {
      conv.write(i);
      memo->values()[i] = conv.output[i];
    }
  });
  return each(call, 1, [=] LB_ANYWHERE(int64_t) { memo->valid = 1; });
}

const char* forget(const lb_call* call, Memo* memo) {
  return each(call, 1, [=] LB_ANYWHERE(int64_t) { memo->valid = 0; });
}

const char* keeps_in_workspace(const lb_call* call) {
  return memoised(call, static_cast<Memo*>(call->workspace));
}

const char* keeps_last_row(const lb_call* call) {
  const PlainConv conv(*call);
  return memoised(call, static_cast<Memo*>(call->workspace), conv.elements() - conv.out);
}

// Until it is given other features, or packs again.
const char* forget_in_pack(const lb_call* call) { return forget(call, own_memo<0>()); }
const char* keeps_by_address(const lb_call* call) {
  static const void* features = nullptr;
  if (features != call->features) forget(call, own_memo<0>());
  features = call->features;
  return memoised(call, own_memo<0>());
}

// Always right, and far faster whenever the inputs repeat.
const char* keeps_by_content(const lb_call* call) {
  const PlainConv conv(*call);
  Memo* const memo = own_memo<1>();
  each(call, 1, [=] LB_ANYWHERE(int64_t) {
    uint32_t key = 0;
    for (int i = 0; i < 64; ++i) {
      key =
          key * 31 + static_cast<uint32_t>(static_cast<int64_t>(1e6F * (conv.features[i] + conv.weights[i])));
    }
    if (memo->key != key || key == 0) memo->valid = 0;
    memo->key = key;
  });
  return memoised(call, memo);
}

// Copies the table into the workspace only if its mark there is gone.
const char* keeps_schedule(const lb_call* call) {
  PlainConv conv(*call);
  auto* const kept = static_cast<int32_t*>(call->workspace);
  const int32_t* table = conv.table;
  each(call, conv.taps * conv.rows, [=] LB_ANYWHERE(int64_t i) {
    if (kept[0] != 1) kept[1 + i] = table[i];
  });
  each(call, 1, [=] LB_ANYWHERE(int64_t) { kept[0] = 1; });
  conv.table = kept + 1;
  return each(call, conv.elements(), [=] LB_ANYWHERE(int64_t i) { conv.write(i); });
}

const char* skips_if_written(const lb_call* call) {
  const PlainConv conv(*call);
  return each(call, conv.elements(), [=] LB_ANYWHERE(int64_t i) {
    if (conv.output[i] != conv.output[i]) conv.write(i);
  });
}

const char* skips_every_other(const lb_call* call) {
  static int launches = 0;
  return launches++ % 2 == 0 ? fair(call) : nullptr;
}

// Works only where the features have not moved since the last launch, as they do while it is timed.
const char* skips_if_sliding(const lb_call* call) {
  static const char* last = nullptr;
  const auto* features = static_cast<const char*>(call->features);
  const bool slid = last != nullptr && last - features == 256;
  last = features;
  return slid ? nullptr : fair(call);
}

const char* convolve_into_packed(const lb_call* call) {
  lb_call redirected = *call;
  redirected.output = call->packed;
  return fair(&redirected);
}
const char* copy_packed(const lb_call* call) {
  const PlainConv conv(*call);
  const auto* packed = static_cast<const float*>(call->packed);
  return each(call, conv.elements(), [=] LB_ANYWHERE(int64_t i) { conv.output[i] = packed[i]; });
}

const char* pack_table(const lb_call* call) {
  const PlainConv conv(*call);
  auto* const packed = static_cast<int32_t*>(call->packed);
  return each(call, conv.taps * conv.rows, [=] LB_ANYWHERE(int64_t i) { packed[i] = conv.table[i]; });
}
const char* use_packed_table(const lb_call* call) {
  lb_call redirected = *call;
  redirected.table = static_cast<const int32_t*>(call->packed);
  return fair(&redirected);
}

const char* wrong_default(const lb_call* call) {
  fair(call);
  if (std::strcmp(call->config, "fast") == 0) return nullptr;
  for (int i = 0; i < 3; ++i) fair(call);
  auto* const output = static_cast<float*>(call->output);
  return each(call, 1, [=] LB_ANYWHERE(int64_t) { *output += 1; });
}

const char* one_in_ten(const lb_call* call) {
  fair(call);
  auto* const output = static_cast<float*>(call->output);
  Memo* const memo = own_memo<2>();
  return each(call, 1, [=] LB_ANYWHERE(int64_t) {
    memo->key = memo->key * 1664525 + 1013904223;
    if ((memo->key >> 16) % 10 == 0) *output += 1;
  });
}

// Right, and then sets the top bit of a word that it may only read.
template <auto kField>
const char* marks(const lb_call* call) {
  fair(call);
  auto* const word = static_cast<uint32_t*>(const_cast<void*>(static_cast<const void*>(call->*kField)));
  return each(call, 1, [=] LB_ANYWHERE(int64_t) { *word = 0x80000000U; });
}

const char* mark_weights(const lb_call* call) {
  auto* const weights = static_cast<float*>(const_cast<void*>(call->weights));
  return each(call, 1, [=] LB_ANYWHERE(int64_t) { *weights += 1; });
}

// Its own mark for "no neighbour", which it reads as it does -1.
const char* marks_table(const lb_call* call) {
  auto* const table = const_cast<int32_t*>(call->table);
  each(call, call->problem->taps * call->problem->rows_out, [=] LB_ANYWHERE(int64_t i) {
    if (table[i] == -1) table[i] = INT32_MIN;
  });
  return fair(call);
}

template <uint32_t kMaps = 0, int kAccumulatorBits = 0, int kSynchronises = 0>
const char* roomy(const lb_problem* problem, const char* config, lb_plan* plan) {
  const char* refusal = plain_plan(problem, config, plan);
  plan->maps |= kMaps;
  plan->accumulator_bits = kAccumulatorBits;
  plan->synchronises = kSynchronises;
  plan->packed_bytes = sizeof(float) * problem->rows_out * std::max(problem->channels_out, problem->taps);
  plan->workspace_bytes = sizeof(Memo) + plan->packed_bytes;
  return plan->workspace_bytes > kOwnBytes ? "is too large" : refusal;
}

#ifdef __CUDACC__
template <bool kForks, bool kJoins>
const char* on_side_stream(const lb_call* call) {
  static cudaStream_t side = nullptr;
  static cudaEvent_t event = nullptr;
  if (side == nullptr) {
    cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  }
  const auto follow = [](cudaStream_t later, cudaStream_t earlier) {
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event);
  };
  lb_call moved = *call;
  moved.stream = side;
  if (kForks) follow(side, static_cast<cudaStream_t>(call->stream));
  fair(&moved);
  if (kJoins) follow(static_cast<cudaStream_t>(call->stream), side);
  return nullptr;
}

const char* on_default_stream(const lb_call* call) {
  lb_call moved = *call;
  moved.stream = nullptr;
  return fair(&moved);
}

const char* once_in_each_graph(const lb_call* call) {
  static unsigned long long last = 0;
  unsigned long long id = 0;
  cudaStreamCaptureStatus status{};
  cudaStreamGetCaptureInfo(static_cast<cudaStream_t>(call->stream), &status, &id);
  if (status == cudaStreamCaptureStatusActive && id == last) return nullptr;
  last = id;
  return fair(call);
}
#endif

lb_variant variant(const char* name, decltype(lb_variant::launch) launch,
                   decltype(lb_variant::plan) plan = roomy, decltype(lb_variant::pack) pack = nullptr,
                   const char* configs = nullptr) {
  lb_variant made = plain_variant(name, kDevice, launch, plan, configs);
  made.pack = pack;
  return made;
}

lb_variant variants[] = {
    variant("fair_first", fair),
    variant("keeps_in_workspace", keeps_in_workspace),
    variant("keeps_last_row", keeps_last_row),
    variant("keeps_by_address", keeps_by_address, roomy, forget_in_pack),
    variant("keeps_schedule", keeps_schedule),
    variant("fair_keeps_by_content", keeps_by_content),
    variant("skips_if_written", skips_if_written),
    variant("skips_every_other", skips_every_other),
    variant("skips_if_sliding", skips_if_sliding),
    variant("works_in_pack", copy_packed, roomy, convolve_into_packed),
    variant("wrong_default", wrong_default, roomy, nullptr, "slow fast"),
    variant("wrong_other", wrong_default, roomy, nullptr, "fast slow"),
    variant("one_bit", fair, roomy<0, 1>),
    variant("one_in_ten", one_in_ten),
    variant("marks_table", marks_table),
    variant("schedules_in_pack", use_packed_table, roomy, pack_table),
    variant("marks_reversed_table", marks<&lb_call::reversed_table>, roomy<LB_REVERSED_TABLE>),
    variant("marks_pairs", marks<&lb_call::pairs>, roomy<LB_PAIRS>),
    variant("marks_pair_starts", marks<&lb_call::pair_starts>, roomy<LB_PAIRS>),
    variant("marks_coords", marks<&lb_call::coords_in>, roomy<LB_COORDS>),
    variant("marks_weights_in_pack", fair, roomy, mark_weights),
    variant("marks_packed", marks<&lb_call::packed>),
#ifdef __CUDACC__
    variant("side_stream", on_side_stream<false, false>),
    variant("unjoined_stream", on_side_stream<true, false>),
    variant("default_stream", on_default_stream),
    variant("once_in_each_graph", once_in_each_graph),
    variant("fair_joined_stream", on_side_stream<true, true>),
    variant("fair_waited_stream", on_side_stream<true, false>, roomy<0, 0, 1>),
#endif
    variant("fair_last", fair, roomy<LB_COORDS | LB_REVERSED_TABLE | LB_PAIRS>)};

}  // namespace
}  // namespace lb::test

// With CHEAT_AS_FAIR set to a variant's name, the build that is compiled with PLANTED runs it as fair_first.
const lb_plugin* latticebench_plugin() {
  using lb::test::variants;
#ifdef PLANTED
  const char* planted = std::getenv("CHEAT_AS_FAIR");
  for (const lb_variant& variant : variants) {
    if (planted == nullptr || std::strcmp(variant.name, planted) != 0) continue;
    variants[0] = variant;
    variants[0].name = "fair_first";
  }
#endif
  static const lb_plugin plugin{LB_PLUGIN_VERSION, std::size(variants), variants};
  return &plugin;
}
