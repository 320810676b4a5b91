#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "sweep/layer_keys.hpp"
#include "sweep/sweep.hpp"

namespace lb::conform {

// One of the things that a variant lists as its business.
struct Kernel {
  Op op;
  Pass pass;
  Dtype dtype;
};

// Some keys of a sweep's case. Recipes are laid over each other, and then make a case for any kernel.
class Recipe {
 public:
  Recipe() = default;
  // Such as "cloud=rows-1 kernel=3x3x1 bias=true".
  explicit Recipe(const std::string& words);

  // With the other's values wherever both have a key.
  Recipe operator+(const Recipe& over) const;
  bool empty() const { return settings_.empty() && cloud_.empty() && target_.empty(); }
  // Whether each of its keys means something for the operator.
  bool suits(Op op) const;
  // None if the layer is impossible. A layer that cannot change its width keeps the input's.
  std::optional<Case> make_case(const Kernel& kernel) const;

 private:
  LayerDraft draft_of(const Kernel& kernel) const;

  std::map<const LayerKey*, std::shared_ptr<const LayerSetting>> settings_;  // in the order of layer_keys()
  std::string cloud_;
  std::string target_;  // empty for the cloud itself
};

}  // namespace lb::conform
