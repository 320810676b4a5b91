#pragma once

#include <string>
#include <vector>

#include "core/result.hpp"
#include "harness/effort.hpp"

namespace lb::harness {

struct ReplayOptions {
  bool maps = true;      // build each map product once, before the first step that uses it
  bool packing = false;  // pack each step's weights, as a training step must
  Effort effort = Effort::time_only();
};

// Several plans run in order.
struct Replay {
  Status status = Status::passed;
  std::string reason;
  Timing time_us;
  // For each step, the separately measured time of the map products that no earlier step uses.
  std::vector<double> new_maps_us;
  bool disturbed = false;
};

}  // namespace lb::harness
