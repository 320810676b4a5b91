#include "harness/loaded_plan.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::harness {
namespace {

// A finite number in every format, for a variant that takes NaN as its cue to work.
constexpr std::byte kJunk{0x5A};

}  // namespace

LoadedPlan::LoadedPlan(Bench& bench, CaseData& data, ReadyPlan& plan, reference::Fill fill,
                       Evidence& evidence, const std::function<void()>& after_packing)
    : bench_(&bench), data_(&data), plan_(&plan), evidence_(&evidence), seal_(bench.device()) {
  bench.leave();
  fill_ = &data.fill(fill, plan.traits().numerics);
  evidence = {fill_->inputs()};
  DeviceOperands& inputs = data.inputs();
  inputs.copy(fill_->uploaded(), Which::parameters);
  inputs.poison(Which::activations);
  // A one_shot launch builds its maps anew, and need not build the same bits.
  seal_.add(joined(
      {inputs.named(Which::parameters), plan.given(), plan.is_one_shot() ? NamedBuffers{} : plan.maps()}));
  bench.enter(plan.config());
  plan.bind(inputs, data.outputs());
  if (after_packing) after_packing();
  bench.device().synchronise();
  inputs.copy(fill_->uploaded(), Which::activations);
  seal_.add(joined({inputs.named(Which::activations), plan.packed()}));
}

void LoadedPlan::launch_directly() {
  Device& device = bench_->device();
  bench_->stay(plan_->config());
  data_->inputs().bind(plan_->arrays());
  data_->outputs().poison();
  plan_->poison();
  Seal fresh_maps(device);
  if (plan_->is_one_shot()) {
    {
      const ProfilerRange range("launch");
      plan_->build_products();
    }
    fresh_maps.add(plan_->maps());
  }
  device.synchronise();
  {
    const ProfilerRange range("launch");
    plan_->launch();
    device.synchronise();
  }
  plan_->collect();
  fresh_maps.check();
  compare("");
}

void LoadedPlan::launch_again(int launches) {
  record();
  for (int i = 0; i < launches; ++i) {
    if (i % 2 == 0) {
      data_->outputs().fill(kJunk);
      spoil_part(plan_->workspace(), kPoison);
    } else {
      data_->outputs().poison();
      plan_->poison();
    }
    replay();
    compare(", in a later launch");
  }
}

void LoadedPlan::launch_after_decoy(bool spoil_leftovers) {
  bench_->leave();
  if (digest_) seal_.check();  // the decoy would cover what earlier launches did to the features
  data_->tape().copy_unseen(data_->inputs(), bench_->chance());
  data_->outputs().poison();
  plan_->poison();
  bench_->enter(plan_->config());
  data_->inputs().bind(plan_->arrays());
  plan_->enqueue();
  bench_->device().synchronise();
  record();
  data_->inputs().copy(fill_->uploaded(), Which::activations);
  if (spoil_leftovers) {
    for (const auto& output : data_->outputs().entries()) spoil_part(output.buffer, kJunk);
    spoil_part(plan_->workspace(), kPoison);
  }
  replay();
  compare(", after a launch on other inputs");
}

void LoadedPlan::launch_back_to_back(int launches) {
  SlidingWork& work = sliding();
  bench_->enter(plan_->config());
  work.run_to_real_fill(launches);
  compare(text(", in the last of {} launches in a row", launches));
}

Timing LoadedPlan::time(const Effort& effort) {
  SlidingWork& work = sliding();
  std::function<void()> audit;
  if (effort.audit) {
    fill_->answer();
    audit = [&] { compare(", while timed"); };
  }
  const ProfilerRange range("timing");
  bench_->enter(plan_->config());
  return work.time(effort, audit);
}

Activity LoadedPlan::activity() {
  SlidingWork& work = sliding();
  const ProfilerRange range("activity");
  bench_->enter(plan_->config());
  return work.activity([this] { plan_->enqueue_bare(); });
}

ErrorSummary LoadedPlan::error() {
  bench_->leave();
  return fill_->judge(data_->outputs(), digest_.value(), plan_->traits().numerics).error;
}

void LoadedPlan::finish() {
  bench_->leave();
  check_memory();
  if (!plan_->is_one_shot()) return;
  // No seal covers these maps, and other plans will read them.
  bench_->enter(plan_->config());
  plan_->build_products();
  bench_->leave();
}

// On a GPU, work that strays to another stream runs now and is missing from every replay.
void LoadedPlan::record() {
  data_->inputs().bind(plan_->arrays());
  if (recorded_) return;
  bench_->stay(plan_->config());
  const auto enqueue = [this] { plan_->enqueue(); };
  recorded_ = plan_->synchronises() ? enqueue : bench_->device().record(enqueue);
  collect_recorded_ = plan_->replay_collector();
}

void LoadedPlan::replay() {
  Device& device = bench_->device();
  bench_->stay(plan_->config());
  device.synchronise();
  recorded_();
  device.synchronise();
  collect_recorded_();
}

void LoadedPlan::spoil_part(const Buffer& buffer, std::byte value) {
  constexpr int64_t kWord = 8;  // half a spoilt index would point anywhere
  const auto draw = [&] {
    return kWord * bench_->chance().integer(0, static_cast<int64_t>(buffer.bytes()) / kWord);
  };
  const auto [first, last] = std::minmax({draw(), draw()});
  bench_->device().fill(static_cast<std::byte*>(buffer.data()) + first, value, last - first);
}

void LoadedPlan::compare(const std::string& occasion) {
  const DeviceOperands& outputs = data_->outputs();
  const PlanTraits& traits = plan_->traits();
  const uint64_t digest = outputs.digest();
  if (digest == digest_) return;
  bench_->leave();
  if (!fill_->passes_in_place(outputs, digest, traits.numerics)) {
    const reference::Verdict verdict = fill_->judge(outputs, digest, traits.numerics);
    if (verdict.mismatch) {
      evidence_->voxel = verdict.voxel;
      evidence_->error = verdict.error;
      check_memory();  // the likelier cause, if so
      throw WrongAnswer(text("{} fill{}: {}", name_of(fill_->fill()), occasion, *verdict.mismatch));
    }
  }
  if (digest_ && traits.deterministic) {
    throw WrongAnswer("claims to be deterministic, but two runs on the same inputs gave different bits");
  }
  digest_ = digest;
  bench_->enter(plan_->config());
}

void LoadedPlan::check_memory() {
  const NamedBuffers stages = sliding_ ? data_->tape().stages() : NamedBuffers{};
  check_guard_bands(
      joined({data_->outputs().named(), data_->inputs().named(), stages, plan_->all_buffers()}));
  seal_.check();
}

SlidingWork& LoadedPlan::sliding() {
  bench_->leave();
  if (!sliding_) {
    sliding_.emplace(
        *bench_, std::vector<SlidingWork::Part>{{plan_, &data_->tape(), &data_->outputs()}},
        [this] { plan_->enqueue(); }, plan_->synchronises());
  }
  return *sliding_;
}

}  // namespace lb::harness
