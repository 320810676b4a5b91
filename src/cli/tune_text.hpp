#pragma once

#include <string>

#include "tune/tuner.hpp"

namespace lb::cli {

// Each tuned network with its rivals, and a line for every other winner.
std::string tuned_text(const tune::Tuned& tuned);

}  // namespace lb::cli
