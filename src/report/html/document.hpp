#pragma once

#include <string>
#include <vector>

#include "report/html/markup.hpp"

namespace lb::report::html {

struct Section {
  const char *id, *title;
  std::string explanation;
  Html body;  // a section without one is left out
};

// A whole page, with its style sheet and script inside, and a link to each section.
std::string document(const std::string& title, const Html& header, const std::vector<Section>& sections);

}  // namespace lb::report::html
