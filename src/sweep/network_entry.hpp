#pragma once

#include <string>
#include <vector>

#include "sweep/case_list.hpp"

namespace lb {

// One member of a sweep's `networks`: its layers, on each of its clouds, in each dtype and step.
class NetworkEntry {
 public:
  NetworkEntry(std::string name, const JsonNode& object, const KnownNames& names, CaseBudget& budget);

  void expand(CaseList& cases, std::vector<NetworkRun>& runs) const;

  // A layer with the rows that flow into it. Its levels name no cloud yet.
  struct Placed {
    std::string name;
    JsonNode typed;
    Layer layer;
    Level input;
    std::optional<Level> target;
    bool needs_dgrad = true;  // not if it reads the network's input alone
    size_t twin = 0;          // the first layer that is the same on the same rows
  };

 private:
  Case case_of(const Placed& placed, const NetworkRun& run, Pass pass) const;
  void add_launches(NetworkRun& run, CaseList& cases) const;

  std::string name_;
  std::vector<std::string> clouds_;
  std::vector<Dtype> dtypes_;
  std::vector<std::string> steps_;
  std::vector<Selection> selections_;
  std::vector<Placed> layers_;
};

}  // namespace lb
