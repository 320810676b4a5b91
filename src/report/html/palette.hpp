#pragma once

#include <string>
#include <vector>

#include "report/runs.hpp"

namespace lb::report::html {

// Those that ran, the most frequent winner first.
std::vector<std::string> variants_by_wins(const std::vector<Contest>& contests);

// There are more variants than colours. Each keeps one colour from chart to chart, unless a more frequent
// winner in the same chart has it.
class Palette {
 public:
  explicit Palette(const std::vector<Contest>& contests) : ranked_(variants_by_wins(contests)) {}

  // Distinct for the first kColours of the variants, and grey for the rest.
  std::vector<size_t> colours_of(const std::vector<std::string>& variants) const;

 private:
  std::vector<std::string> ranked_;
};

}  // namespace lb::report::html
