#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sweep/case_list.hpp"
#include "sweep/layer_keys.hpp"

namespace lb {

// A layer on a cloud, outside any network and with no selection yet. Only support target reads `target`.
Case plain_case(const std::string& cloud, const Layer& layer, const std::string& target);

// One item of a sweep's `cases`: the product of its axes.
class CaseEntry {
 public:
  CaseEntry(const JsonNode& object, const KnownNames& names, CaseBudget& budget);

  // Leaves out impossible combinations, but fails if that leaves one of the typed values with no case.
  void expand(CaseList& cases) const;

 private:
  std::vector<Layer> possible_layers() const;

  JsonNode object_;
  std::vector<std::string> clouds_;
  std::vector<std::string> targets_;
  std::vector<std::vector<LayerSetting>> axes_;
  std::vector<Selection> selections_;
};

}  // namespace lb
