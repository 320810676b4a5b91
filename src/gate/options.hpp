#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stats/comparison.hpp"
#include "worker/worker.hpp"

namespace lb::gate {

enum Side : size_t { kBase, kNew };

template <class T>
using BySide = std::array<T, 2>;

struct Build {
  std::string binary;
  std::vector<std::string> plugins;
  std::string tuning;
  std::map<std::string, std::string> labels;
};

struct GateOptions {
  worker::Setup setup;  // its plug-ins and table give way to each build's own
  BySide<Build> builds;
  stats::Criteria criteria;
  bool calibrate = false;  // every case gets all the pairs, and a sensitivity
  // Processes differ by more than samples do, so time is better spent on more pairs.
  harness::Effort effort{.check = false, .costs = false, .max_seconds = 0.01, .floor = false};
  // How many timing processes may be open at once: 1 or an even number. If unset, the device decides.
  std::optional<int> processes;
  uint64_t order_seed = 0;
  // Called from several threads.
  std::function<std::unique_ptr<worker::Worker>(const std::string& binary, const worker::Setup&)>
      start_worker;
};

}  // namespace lb::gate
