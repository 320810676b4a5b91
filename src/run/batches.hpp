#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "worker/worker.hpp"

namespace lb::run {

// A case and its one_shot twin, with their jobs: they share a reference, so one worker takes them in a row.
struct Batch {
  std::vector<const Case*> cases;
  std::vector<worker::Job> jobs;
};

// The shard's batches, those of one cloud together. A network stays within one shard.
std::vector<Batch> make_batches(const Sweep& sweep, const std::vector<worker::Job>& jobs,
                                const std::vector<std::string>& uncovered, const Shard& shard);

std::set<std::string> clouds_of(const std::vector<Batch>& batches);

// Has the worker find each case's rows and edges, so that a case past a limit is refused, with InputError,
// before anything is measured.
void require_possible(worker::Worker& worker, const std::vector<Batch>& batches);

// "I/N". Throws InputError.
Shard parse_shard(const std::string& typed);

}  // namespace lb::run
