#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "sweep/sweep.hpp"
#include "worker/worker.hpp"

namespace lb::tune {

// By case id.
using Winners = std::map<std::string, const Result*>;
using StepJobs = std::map<std::string, worker::Job>;

// A sample is a whole network, so it takes longer than a layer to gather enough of them.
inline constexpr harness::Effort kReplayEffort{.check = false, .costs = false, .max_seconds = 0.2};

// The timed results that compete on each case, by its id.
using Rivals = std::map<std::string, std::vector<const Result*>>;

// The kernels that are fastest together; none if a launch has no rival.
Winners cheapest_together(const NetworkRun& run, const Rivals& rivals);

StepJobs jobs_of(const Winners& winners);

// Times the run's launches in order, with each map product built once. `jobs` has every case of the run.
harness::Replay replay_run(worker::Worker& worker, const NetworkRun& run, const StepJobs& jobs,
                           const harness::Effort& effort = kReplayEffort);

struct NetworkReplay {
  NetworkTotal total;   // without the maps and the replayed time if there is a failure
  std::string failure;  // one line that names the network
};

// The winners' times by layer and by map, and their replay.
NetworkReplay replay_winners(worker::Worker& worker, const Sweep& sweep, const NetworkRun& run,
                             const Winners& winners);

// Each of the sweep's network runs whose every launch has a passed and timed result, with the kernels that
// are fastest together.
std::vector<NetworkReplay> replay_networks(worker::Worker& worker, const Sweep& sweep,
                                           const std::vector<Result>& results);

}  // namespace lb::tune
