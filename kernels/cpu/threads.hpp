#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "kernels/common/arena.hpp"

namespace latticebench::kernels::cpu {

// Below this many simple operations, waking the threads costs more than they save.
constexpr int64_t kThreadedWork = 200'000;

// Calls action(item) for each item, in even shares. One item takes about `item_work` operations.
template <class Action>
void for_each_item(int64_t items, int64_t item_work, const Action& action) {
#pragma omp parallel for schedule(static) if (items * item_work >= kThreadedWork)
  for (int64_t item = 0; item < items; ++item) action(item);
}

inline int workers_for(int threads, int64_t tasks, double work) {
  return work < kThreadedWork ? 1 : static_cast<int>(std::clamp<int64_t>(tasks, 1, threads));
}

// Calls action(task, worker) for tasks of uneven size. A worker does one task at a time.
template <class Action>
void for_each_task(int64_t tasks, int workers, const Action& action) {
  std::atomic<int64_t> next = 0;
#pragma omp parallel for schedule(static, 1) if (workers > 1)
  for (int worker = 0; worker < workers; ++worker) {
    for (int64_t task = next++; task < tasks; task = next++) action(task, worker);
  }
}

// An array of the workspace that each worker has a copy of.
template <class T>
class PerWorker {
 public:
  PerWorker(Arena& arena, int64_t count, int workers)
      : pitch_(round_up<int64_t>(count, Arena::kAlignment / sizeof(T))),
        values_(arena.take<T>(pitch_ * workers)) {}

  T* of(int worker) const { return values_ + worker * pitch_; }

 private:
  int64_t pitch_;
  T* values_;
};

}  // namespace latticebench::kernels::cpu
