#pragma once

#include <string>
#include <vector>

#include "sweep/case_list.hpp"

namespace lb {

// One member of a sweep's `networks`: its layers, on each of its clouds, in each dtype and step.
class NetworkEntry {
 public:
  NetworkEntry(std::string name, const JsonNode& object, const KnownNames& names, CaseBudget& budget);

  // Wires the layers, which is slow enough to wait until the whole sweep is known to be within its limit.
  void expand(CaseList& cases, std::vector<NetworkRun>& runs);

  // A layer with the rows that flow into it. Its levels name no cloud yet.
  struct Placed {
    std::string name;
    JsonNode typed;
    Layer layer = bare_layer();
    Level input;
    std::optional<Level> target;
    bool needs_dgrad = true;  // not if it reads the network's input alone
    size_t first_alike = 0;   // the first layer that is the same on the same rows
  };

 private:
  Case case_of(const Placed& placed, const NetworkRun& run, Pass pass) const;
  void add_launches(NetworkRun& run, CaseList& cases) const;

  std::string name_;
  std::vector<std::string> clouds_;
  std::vector<Dtype> dtypes_;
  std::vector<std::string> steps_;
  std::vector<Selection> selections_;
  int channels_ = 0;
  std::vector<JsonNode> typed_layers_;
  std::vector<Placed> layers_;
};

}  // namespace lb
