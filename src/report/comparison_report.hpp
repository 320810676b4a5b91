#pragma once

#include <string>

#include "stats/comparison.hpp"

// The verdict of a gate or of two stored results, for people and for programs.
namespace lb::report {

// With `all`, cases that simply passed are listed too.
std::string comparison_text(const stats::Comparison& comparison, bool all = false);
// For a pull request: the verdict first, passed cases folded away, and short enough for a comment.
std::string comparison_markdown(const stats::Comparison& comparison);
// One page that needs no network, with every line and its interval drawn.
std::string comparison_html(const stats::Comparison& comparison);
std::string comparison_json(const stats::Comparison& comparison);

}  // namespace lb::report
