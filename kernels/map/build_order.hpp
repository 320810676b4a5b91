#pragma once

#include <latticebench/maps.hpp>

namespace latticebench::kernels {

// The distinct parts of some maps, dealt to lanes. A lane builds its parts in turn.
struct BuildOrder {
  struct Job {
    std::shared_ptr<const MapPart> part;
    int lane = 0;
    std::vector<int> awaited;  // earlier jobs of other lanes
  };

  BuildOrder(const std::vector<Map>& maps, int most_lanes);

  std::vector<Job> jobs;
  int lanes = 0;
  // For each map, the jobs to await once the maps before it are built.
  std::vector<std::vector<int>> awaited_by_map;
};

}  // namespace latticebench::kernels
