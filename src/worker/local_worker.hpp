#pragma once

#include <functional>
#include <memory>

#include "harness/bench.hpp"
#include "variants/variant.hpp"
#include "worker/worker.hpp"

namespace lb::worker {

// What a supervisor must know to blame a crash.
struct WorkerListeners {
  std::function<void(const Result&)> opened;  // as much of the result as is known before the variant runs
  harness::StageListener stage;
};

// A worker in this process: a variant's crash or hang is this process's.
std::unique_ptr<Worker> make_local_worker(const Setup& setup, VariantList variants,
                                          WorkerListeners listeners = {});

using VariantSource = std::function<VariantList(const Setup&)>;

// The whole life of a worker process: answers its supervisor until that hangs up.
void serve_supervisor(const VariantSource& variants_for);

}  // namespace lb::worker
