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
};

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

 private:
  void choose_config(Entry& entry, const Entry* base);

  const Launcher* launcher_;
  std::unique_ptr<worker::Worker> worker_;
  report::Progress* progress_;
  bool is_new_ = false;
  std::vector<Entry> entries_;
  std::map<std::string, size_t> places_;
};

}  // namespace lb::gate
