#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reference/diagnose.hpp"

namespace lb::reference {

struct Mistake {
  std::string kind, detail;
};

// A mistake in how a kernel reads its edges or its rows.
struct Supposition {
  Mistake mistake;
  std::function<void(std::vector<Link>&)> relink;  // one row's edges, as the kernel saw them
  std::optional<int64_t> kept_channels;            // of those that a tap sums over
};

// Whether a row of the output can be computed from its own edges alone.
bool can_rerun(const Layer& layer, Role role);
std::span<const Link> links_of_row(const Answer& answer, int64_t row);

enum class ResidualOrder { before_relu, after_relu };

// The suppositions under which `inputs` give these rows of the wrong output.
std::vector<Supposition> those_that_give(std::span<const int64_t> rows, std::vector<Supposition> suppositions,
                                         const Operands& inputs, const Answer& answer,
                                         const Mismatch& mismatch,
                                         ResidualOrder order = ResidualOrder::before_relu);

}  // namespace lb::reference
