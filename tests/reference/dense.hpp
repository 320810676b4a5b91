#pragma once

#include <map>
#include <vector>

#include "core/operands.hpp"
#include "reference/pose.hpp"

// The operators straight from their definitions, by visiting every cell of a small grid. Forward only.
namespace lb::test {

// Input rows and points must lie within this many cells of the origin.
constexpr int kDenseReach = 6;

struct DenseEdge {
  int output, tap, input;
  double weight = 1;
  auto operator<=>(const DenseEdge&) const = default;
};

struct DenseMap {
  std::vector<Coord> output;  // for devoxelize, one blank for each point
  std::vector<DenseEdge> edges;
};

using Arrays = std::map<Role, std::vector<double>>;
Arrays arrays_of(const Operands& operands);

DenseMap dense_map(const Layer& layer, const reference::Sites& sites);
std::vector<double> dense_forward(const Layer& layer, const DenseMap& map, const Arrays& inputs);

// The derivative of sum(forward * gradient) along `direction` in one input, by central differences.
double dense_slope(const Layer& layer, const DenseMap& map, Arrays inputs, Role role,
                   const std::vector<double>& direction, const std::vector<double>& gradient);

}  // namespace lb::test
