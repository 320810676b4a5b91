#pragma once

#include <vector>

#include "core/result.hpp"
#include "tune/joint_choice.hpp"

namespace lb::tune {

// How a case counts toward its network's time.
struct Weight {
  int launches = 1;
  bool packs = false;  // a training step changes the weights, so each launch packs them again

  double us(const Result& result) const;
};

// The timed results that compete on one case, in the order that breaks ties.
struct Contest {
  Weight weight;
  std::vector<const Result*> results;
};

// No contest may be empty. Only a network's results have shared products: others are judged by time alone.
Menu menu_of(const std::vector<Contest>& contests);

}  // namespace lb::tune
