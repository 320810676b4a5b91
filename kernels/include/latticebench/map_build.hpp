#pragma once

#include <latticebench/maps.hpp>

namespace latticebench {

// Builds all of a network's maps again, as after a new cloud was written over the old. On a GPU, parts that
// do not need each other are built at once, on streams of its own and beside the layers that can already run.
// Rows that one layer finds are found before the maps that read them, at their address or under their id.
//
// It only enqueues, unless a part `waits`, so one CUDA graph can hold the maps and the layers.
class MapBuild {
 public:
  // In the order of their layers. None may have been built in lent memory.
  MapBuild(const std::vector<Map>& maps, DeviceKind device);

  // After the work that `stream` has now, which must include every run on the old maps.
  void start(Stream stream);
  // Makes `stream` wait until maps[index] is built. Call it for every index in turn.
  void await(size_t index, Stream stream);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace latticebench
