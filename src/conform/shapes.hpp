#pragma once

#include <string>
#include <vector>

#include "conform/planner.hpp"
#include "conform/recipe.hpp"

namespace lb::conform {

// One kernel of one variant, and shapes that it accepts: the first, and each that adds a configuration.
struct Footing {
  const Subject* subject;
  Kernel kernel;
  std::vector<Recipe> shapes;
};

// For each kernel that the subjects list. One that accepts no shape goes to the findings instead.
std::vector<Footing> find_footings(const std::vector<Subject>& subjects, Prober& prober, Findings& findings);

// The places of the offers that bring a configuration which those before them lack.
std::vector<size_t> with_new_configs(const std::vector<const Offer*>& offers);

}  // namespace lb::conform
