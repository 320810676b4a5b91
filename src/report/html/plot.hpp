#pragma once

#include <string>
#include <vector>

#include "report/html/markup.hpp"
#include "report/html/palette.hpp"

namespace lb::report::html {

struct Dot {
  double x = 0, y = 0;
  std::string tip;
};

struct Series {
  std::string name;
  std::vector<Dot> dots;
};

// The dots of the series with this name, which is added if it is new.
std::vector<Dot>& dots_of(std::vector<Series>& series, const std::string& name);

// The line y = min(slope * x, ceiling). 0 leaves either out.
struct Guide {
  double slope = 0, ceiling = 0;
  std::string label;
};

// Both axes are logarithmic.
struct Plot {
  std::string x_title, y_title;
  std::vector<Series> series;  // one a variant, the most important first
  std::vector<Guide> guides;
  bool joined = false;  // a line through each series
  bool binary_x = false;
};

// With its legend. Nothing without a series.
Html draw(const Plot& plot, const Palette& palette);

}  // namespace lb::report::html
