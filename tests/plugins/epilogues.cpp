// CPU convolutions with every step after the sums. Each but `sound` gets one thing about them wrong.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <utility>
#include <vector>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

// What one output element is made of.
struct Terms {
  float sum, bias, scale, shift, residual;
  float next_scale, first_residual;  // of the next channel, and of the first row
};

float relu(float value) { return std::max(value, 0.0F); }

float sound(const Terms& t) { return relu((t.sum + t.bias) * t.scale + t.shift + t.residual); }
float no_residual(const Terms& t) { return relu((t.sum + t.bias) * t.scale + t.shift); }
float late_residual(const Terms& t) { return no_residual(t) + t.residual; }
float no_shift(const Terms& t) { return relu((t.sum + t.bias) * t.scale + t.residual); }
float no_scale(const Terms& t) { return relu(t.sum + t.bias + t.shift + t.residual); }
float early_scale(const Terms& t) { return relu(t.sum * t.scale + t.bias + t.shift + t.residual); }
float scaled_residual(const Terms& t) { return relu((t.sum + t.bias + t.residual) * t.scale + t.shift); }
float next_scale(const Terms& t) { return relu((t.sum + t.bias) * t.next_scale + t.shift + t.residual); }
float first_residual(const Terms& t) { return relu((t.sum + t.bias) * t.scale + t.shift + t.first_residual); }
float positive_scale(const Terms& t) {
  return relu((t.sum + t.bias) * std::fabs(t.scale) + t.shift + t.residual);
}

template <auto kFinish>
const char* launch(const lb_call* call) {
  const PlainConv conv(*call);
  const auto* bias = static_cast<const float*>(call->bias);
  const auto* residual = static_cast<const float*>(call->residual);
  for (int64_t i = 0; i < conv.elements(); ++i) {
    const int64_t n = i % conv.out;
    conv.write(i);
    conv.output[i] = kFinish(Terms{conv.output[i], bias[n], call->channel_scale[n], call->channel_shift[n],
                                   residual[i], call->channel_scale[(n + 1) % conv.out], residual[n]});
  }
  return nullptr;
}

const char* overwrite_residual(const lb_call* call) {
  launch<sound>(call);
  static_cast<float*>(const_cast<void*>(call->residual))[0] = 1e9F;
  return nullptr;
}

size_t residual_bytes(const lb_problem& problem) {
  return sizeof(float) * problem.rows_out * problem.channels_out;
}

const char* pack_residual(const lb_call* call) {
  if (call->residual != nullptr) std::memcpy(call->packed, call->residual, residual_bytes(*call->problem));
  return nullptr;
}

const char* use_packed_residual(const lb_call* call) {
  lb_call changed = *call;
  changed.residual = call->packed;
  return launch<sound>(&changed);
}

// Reads the residual that its first launch after packing saw.
bool has_kept = false;
const char* forget(const lb_call* /*call*/) {
  has_kept = false;
  return nullptr;
}
const char* use_kept_residual(const lb_call* call) {
  static std::vector<float> kept;
  const auto* residual = static_cast<const float*>(call->residual);
  if (!std::exchange(has_kept, true)) kept.assign(residual, residual + PlainConv(*call).elements());
  lb_call changed = *call;
  changed.residual = kept.data();
  return launch<sound>(&changed);
}

template <uint32_t kHandles = LB_HANDLES_SCALE_SHIFT | LB_HANDLES_RESIDUAL>
const char* plan_all_steps(const lb_problem* problem, const char* /*config*/, lb_plan* plan) {
  if (problem->groups != 1 || problem->normalized + problem->weight_bits != 0)
    return "has plain weights only";
  if (problem->bias + problem->scale_shift + problem->residual + problem->relu != 4)
    return "needs every step";
  plan->maps = LB_TABLE;
  plan->packed_bytes = residual_bytes(*problem);
  plan->handles = kHandles;
  return nullptr;
}

lb_variant variant(const char* name, decltype(lb_variant::launch) launch,
                   decltype(lb_variant::pack) pack = nullptr,
                   decltype(lb_variant::plan) plan = plan_all_steps<>) {
  lb_variant made = plain_variant(name, kDevice, launch, plan);
  made.pack = pack;
  return made;
}

const lb_variant kVariants[] = {
    variant("sound", launch<sound>),
    variant("no_residual", launch<no_residual>),
    variant("late_residual", launch<late_residual>),
    variant("no_shift", launch<no_shift>),
    variant("no_scale", launch<no_scale>),
    variant("early_scale", launch<early_scale>),
    variant("scaled_residual", launch<scaled_residual>),
    variant("next_scale", launch<next_scale>),
    variant("first_residual", launch<first_residual>),
    variant("positive_scale", launch<positive_scale>),
    variant("overwrites_residual", overwrite_residual),
    variant("packs_residual", use_packed_residual, pack_residual),
    variant("keeps_residual", use_kept_residual, forget),
    variant("undeclared_both", launch<sound>, nullptr, plan_all_steps<0>),
    variant("undeclared_residual", launch<sound>, nullptr, plan_all_steps<LB_HANDLES_SCALE_SHIFT>)};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, std::size(lb::test::kVariants), lb::test::kVariants};
  return &plugin;
}
