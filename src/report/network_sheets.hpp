#pragma once

#include <array>
#include <string>
#include <vector>

#include "report/sheets.hpp"

// Where the time of a network's step goes, by the times of its parts alone.
namespace lb::report {

// A chosen result, which identical layers share.
struct ChosenLaunches {
  const Result* result = nullptr;
  int count = 0;
};
struct ChosenLayer {
  std::string name;  // of the first of them
  std::vector<ChosenLaunches> passes;
};
// In the order of their first launches.
std::vector<ChosenLayer> chosen_layers(const NetworkTotal& network, const ResultsById& results);
// A training step changes the weights, so each of its launches packs them again.
bool packs_weights(const NetworkTotal& network);

// The first three are in the order of Pass.
inline constexpr std::array kStepParts{"forward", "dgrad", "wgrad", "packing", "maps"};
using StepTimes = std::array<double, kStepParts.size()>;
StepTimes times_of_layer(const ChosenLayer& layer, const NetworkTotal& network);
StepTimes times_of_step(const NetworkTotal& network, const ResultsById& results);
double sum_of(const StepTimes& times);

// "stem ×2"
std::string layer_title(const ChosenLayer& layer);
// With the cloud's files, and a mark if any of its times is unchecked or disturbed.
std::string step_title(const NetworkTotal& network, const ResultFile& file);

// Each step's replayed time, its parts, and its costliest layers.
Sheet network_sheet(const ResultFile& file);
inline constexpr const char* kNetworkSheetMethod =
    "The total is one replay of the step. The shares are of the sum of its parts, each timed alone; the "
    "replay differs from that sum, since it builds maps beside the layers and finds less in the cache.";

}  // namespace lb::report
