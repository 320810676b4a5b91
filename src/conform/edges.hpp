#pragma once

#include <string>
#include <vector>

#include "conform/recipe.hpp"
#include "core/json/stored_json.hpp"

// What is tried. docs/conform.md lists it for users.
namespace lb::conform {

// Something that kernels get wrong, to be laid over a shape that the variant accepts.
struct Edge {
  std::string name;
  Recipe pinned;
  Recipe thrift;            // keeps a costly edge cheap, if the variant accepts that
  bool is_key = false;      // the one of its kind that is tried in every dtype of every variant
  bool is_of_rows = false;  // it changes only the cloud
};
const std::vector<Edge>& edges();

// The commonest shape of an operator.
Recipe usual_shape(Op op);

// The ways to depart from it for a variant that is made for another shape: by axis, the likeliest first.
const std::vector<std::vector<Recipe>>& departures();

// The `clouds` entry of a sweep for any cloud that these recipes name.
Json cloud_json(const std::string& name);
// Plain clouds come first, so that a fault that is everywhere is reported on a simple case.
int cloud_rank(const std::string& name);

}  // namespace lb::conform
