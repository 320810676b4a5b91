#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/json/json_node.hpp"
#include "sweep/sweep.hpp"

namespace lb {

// The names that a sweep's cases and networks may use.
struct KnownNames {
  std::set<std::string> clouds;
  std::vector<std::string> variants;

  const std::string& cloud(const JsonNode& value) const;
  // From the object's `variants` and `configs`.
  std::vector<Selection> selections(const JsonNode& object) const;
};

// Counts cases before they are made, so that a huge product is refused at once.
class CaseBudget {
 public:
  // Adds the product of the factors. Fails on `where` if the sweep is now past its limit.
  void spend(const JsonNode& where, const std::vector<size_t>& factors);

 private:
  double spent_ = 0;
};

// A sweep's cases, in the order of their first mention.
class CaseList {
 public:
  // A case that is already there only gains the selections.
  void add(const JsonNode& where, Case one);
  std::vector<Case> take() { return std::move(cases_); }

 private:
  std::vector<Case> cases_;
  std::map<std::string, size_t> index_;
};

// Refuses an empty or very long name.
void check_name(const JsonNode& where, const std::string& name);

// The `map` layer that makes the same output rows as this one.
Layer row_step(const Layer& layer);

}  // namespace lb
