#pragma once

#include "kernels/choice/costs.hpp"
#include "kernels/conv/wgrad/wgrad.hpp"
#include "kernels/plan/family.hpp"

// The ways to run the implicit weight gradient.
namespace latticebench::kernels {

enum class WgradEdges { pairs, sorted, unsorted, bundled };

struct WgradChoice {
  WgradTile tile;
  int waves = 1;
  int band_megabytes = 0;  // of features and gradient; if bundled, of the rows that are sorted together

  ConfigName name() const;
  int bands(const Task& task) const;
};

const char* wgrad_obstacle(WgradEdges edges, const Task& task);
// A rough time over pair lists.
double wgrad_us(const WgradChoice& choice, const Task& task, const Costs& costs = fitted_costs());
// Every sensible choice, with that time.
void offer_wgrads(WgradEdges edges, const Task& task, const Offers& offers);

}  // namespace latticebench::kernels
