#pragma once

#include <latticebench/arrays.hpp>
#include <map>
#include <vector>

#include "core/problem.hpp"
#include "core/tensor.hpp"

namespace lb {

using latticebench::kRoleCount;
using latticebench::Role;

struct OperandSpec {
  Role role;
  Element element;
  Shape shape;

  size_t bytes() const { return static_cast<size_t>(element_count(shape)) * size_of(element); }
};

// What the problem's pass reads and writes, coordinates and points aside.
std::vector<OperandSpec> inputs_of(const Problem& problem);
std::vector<OperandSpec> outputs_of(const Problem& problem);

using Operands = std::map<Role, Tensor>;

}  // namespace lb
