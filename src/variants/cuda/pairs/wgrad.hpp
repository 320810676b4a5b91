#pragma once

#include <string>
#include <vector>

#include "kernels/conv/wgrad/wgrad.hpp"
#include "variants/variant.hpp"

// The ways to run the implicit weight gradient.
namespace lb::cuda {

enum class WgradEdges { pairs, sorted, unsorted, bundled };

struct WgradChoice {
  WgradEdges edges = WgradEdges::pairs;
  kernels::WgradTile tile;
  int waves = 1;
  int band_megabytes =
      0;  // of features and gradient together; if bundled, of the rows that are sorted together

  std::string variant() const;
  std::string config() const;
  int bands(const Problem& problem) const;
};

// For a problem that the variants support: every sensible choice, the best guess first.
std::vector<WgradChoice> wgrad_choices(WgradEdges edges, const Problem& problem, const DeviceInfo& device);

// The best guess of all; none if no implicit weight gradient supports the problem.
std::optional<WgradChoice> default_wgrad_choice(const Problem& problem, const DeviceInfo& device);

std::optional<std::string> wgrad_obstacle(WgradEdges edges, const Problem& problem, const DeviceInfo& device);

std::unique_ptr<Plan> wgrad_plan(PlanContext& context, const WgradChoice& choice);

}  // namespace lb::cuda
