#pragma once

#include <map>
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
    std::vector<Pass> gradients;
    size_t first_alike = 0;  // the first layer that is the same on the same rows
  };

  // Rows that the network is given on its way, as after pruning.
  struct Input {
    std::map<std::string, std::string> clouds;  // by the network's cloud
    int channels = 0;
  };

 private:
  void add_input(const std::string& name, const JsonNode& object, const KnownNames& names);
  Case case_of(const Placed& placed, const NetworkRun& run, Pass pass) const;
  void add_launches(NetworkRun& run, CaseList& cases) const;

  std::string name_;
  std::vector<std::string> clouds_;
  std::vector<Dtype> dtypes_;
  std::vector<std::string> steps_;
  std::vector<Selection> selections_;
  int channels_ = 0;
  std::map<std::string, Input> inputs_;
  std::vector<JsonNode> typed_layers_;
  std::vector<Placed> layers_;
};

}  // namespace lb
