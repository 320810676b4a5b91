#pragma once

#include <string>

#include "sweep/sweep.hpp"

namespace lb {

// A user's name as one part of an id: what a shell or a glob would read becomes %XX.
std::string id_part(const std::string& name);

// "k3", "k2-s2-floor": the kernel, and whatever else differs from the defaults. Empty without a kernel map.
std::string geometry_label(const Layer& layer);
// "conv/k3/c64to128-bias/fp16/forward". Different layers have different labels.
std::string layer_label(const Layer& layer);
// The cloud and each step: "street/k2-s2/k2-s2".
std::string level_label(const Level& level);

}  // namespace lb
