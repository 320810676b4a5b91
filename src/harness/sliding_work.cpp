#include "harness/sliding_work.hpp"

#include "device/sampling.hpp"

namespace lb::harness {

Timing SlidingWork::time(const Effort& effort, const std::function<void()>& audit) {
  constexpr double kAuditChance = 0.25;
  const int last = draw_last_position();
  const TimedWork work = ending_at(last);
  stage(std::nullopt);
  const auto sampler = bench_->sampler(work, effort);
  const std::function<void()> collect = replay_collector();
  launches_per_sample_ = sampler->launches();
  // With poison after the warm-up, only the sampled launches themselves can make the output right again.
  for (const Part& part : parts_) part.plan->poison();

  const auto prepare = [&](std::optional<int> real_position) {
    stage(real_position);
    // Staging disturbs the cache, and one more launch puts it back. A cold sample or a long launch needs
    // none.
    if (launches_per_sample_ == 1) return;
    enqueue_launches(work, 1, launches_per_sample_);
    bench_->device().synchronise();
  };
  const auto audited_sample = [&] {
    prepare(last);
    sampler->take();
    collect();
    audit();
  };
  Timing timing = bench_->time(*sampler, effort, [&] {
    while (audit && bench_->chance().real() < kAuditChance) audited_sample();
    prepare(std::nullopt);
  });
  if (audit) audited_sample();
  return timing;
}

void SlidingWork::run_to_real_fill(int launches) {
  const int last = draw_last_position();
  const TimedWork work = ending_at(last);
  std::function<void()> run = [&] { enqueue_launches(work, launches); };
  if (!synchronises_) run = bench_->device().record(run);
  const std::function<void()> collect = replay_collector();
  stage(last);
  run();
  bench_->device().synchronise();
  collect();
}

Activity SlidingWork::activity(std::function<void()> enqueue) {
  TimedWork work = ending_at(draw_last_position());
  work.enqueue = std::move(enqueue);
  stage(std::nullopt);
  return bench_->activity(work, [this] { stage(std::nullopt); });
}

std::function<void()> SlidingWork::replay_collector() {
  std::vector<std::function<void()>> collectors;
  collectors.reserve(parts_.size());
  for (const Part& part : parts_) collectors.push_back(part.plan->replay_collector());
  return [collectors] {
    for (const auto& collect : collectors) collect();
  };
}

TimedWork SlidingWork::ending_at(int last_position) {
  const auto aim = [this, last_position](int following) {
    for (const Part& part : parts_) part.tape->aim(part.plan->arrays(), last_position + following);
  };
  return {.enqueue = enqueue_, .synchronises = synchronises_, .announce = aim};
}

int SlidingWork::draw_last_position() {
  return static_cast<int>(bench_->chance().integer(0, Tape::kLastPositions - 1));
}

void SlidingWork::stage(std::optional<int> real_position) {
  for (const Part& part : parts_) {
    if (real_position) {
      part.tape->stage_real(*real_position);
    } else {
      part.tape->stage_unseen(bench_->chance());
    }
    part.outputs->poison();
  }
  bench_->device().synchronise();
}

}  // namespace lb::harness
