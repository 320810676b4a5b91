#pragma once

#include <functional>
#include <memory>

#include "runner/bench.hpp"
#include "runner/worker.hpp"
#include "variants/variant.hpp"

namespace lb::runner {

// What a supervisor must know to blame a crash.
struct WorkerListeners {
  std::function<void(const Result&)> opened;  // as much of the result as is known before the variant runs
  StageListener stage;
};

// A worker in this process: a variant's crash or hang is this process's.
std::unique_ptr<Worker> make_local_worker(const Setup& setup, VariantList variants,
                                          WorkerListeners listeners = {});

using VariantSource = std::function<VariantList(const Setup&)>;

// The whole life of a worker process: answers its supervisor until that hangs up.
void serve_supervisor(const VariantSource& variants_for);

}  // namespace lb::runner
