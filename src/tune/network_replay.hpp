#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "runner/worker.hpp"
#include "sweep/sweep.hpp"

namespace lb::tune {

// By case id.
using Winners = std::map<std::string, const Result*>;
using StepJobs = std::map<std::string, runner::Job>;

StepJobs jobs_of(const Winners& winners);

// Times the run's launches in order, with each map product built once. `jobs` has every case of the run.
runner::Replay replay_run(runner::Worker& worker, const NetworkRun& run, const StepJobs& jobs);

struct NetworkReplay {
  NetworkTotal total;   // without the maps and the replayed time if there is a failure
  std::string failure;  // one line that names the network
};

// The winners' times by layer and by map, and their replay.
NetworkReplay replay_winners(runner::Worker& worker, const Sweep& sweep, const NetworkRun& run,
                             const Winners& winners);

// Each of the sweep's network runs whose every launch has a passed and timed result, with the kernels that
// are fastest together.
std::vector<NetworkReplay> replay_networks(runner::Worker& worker, const Sweep& sweep,
                                           const std::vector<Result>& results);

}  // namespace lb::tune
