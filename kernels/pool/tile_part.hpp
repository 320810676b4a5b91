#pragma once

#include "kernels/map/parts.hpp"
#include "kernels/pool/tiles.hpp"

// Edge tiles as a configuration and a map part, for pools and depthwise layers.
namespace latticebench::kernels {

// Adds to a family's other offers, which must be Settings: ahead of them where tiles should win, else behind.
// For a surface, the best guess stages `usual_slots`.
void offer_tiles(const Task& task, const Offers& offers, int usual_slots);

// Of the rows that the pass writes; none unless the configuration came from offer_tiles().
std::optional<EdgeTiles> edge_tiles(Call& call);

}  // namespace latticebench::kernels
