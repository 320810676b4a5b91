#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gate/launcher.hpp"
#include "report/progress.hpp"

namespace lb::gate {

// One result id in one build.
struct Entry {
  std::string id;
  worker::Job job;                   // with the configuration that is checked and timed
  std::vector<std::string> configs;  // that the build could choose from
  std::optional<Result> result;
  std::optional<Result> ranking;  // a brief time, where variants compete for a place in a network
};

// By case id.
using Cast = std::map<std::string, const Entry*>;

// Fixes the configuration of each of a build's results, and checks its outputs, once.
class Checker {
 public:
  Checker(const Launcher& launcher, std::unique_ptr<worker::Worker> worker, report::Progress& progress)
      : launcher_(&launcher), worker_(std::move(worker)), progress_(&progress) {}

  // Takes brief times, so nothing else may run. Two builds that each took their own fastest could part by
  // chance, so the new build follows the `base` unless it lacks that configuration or has a faster new one.
  void choose(const Sweep& sweep, const Checker* base);
  // Checks the chosen configurations and, in the new build, all the others. Ends the process.
  void check();

  // Those of one cloud together.
  const std::vector<Entry>& entries() const { return entries_; }
  // Null if the build has no such result.
  const Entry* find(const std::string& id) const;
  // After check(): the entry for each of the network's cases; none if one has no passed result. The new build
  // keeps to the variants of the `base` where it can.
  Cast cast(const NetworkRun& run, const Cast& base) const;
  // After check(), which finds the timer's step.
  const Environment& environment() const { return environment_; }

 private:
  void choose_config(Entry& entry, const Entry* base);
  void rank_for_networks(const Sweep& sweep);

  const Launcher* launcher_;
  std::unique_ptr<worker::Worker> worker_;
  report::Progress* progress_;
  bool is_new_ = false;
  Environment environment_;
  std::vector<Entry> entries_;
  std::map<std::string, size_t> places_;
};

}  // namespace lb::gate
