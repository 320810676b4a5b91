#pragma once

#include "report/sheets.hpp"

// The run's own variants against other libraries, by layer and step: forward, backward and from coordinates.
namespace lb::report {

// Each has no row unless a peer was timed.
struct PeerSheets {
  Sheet layers;
  Sheet summary;
  std::string method;
};

PeerSheets peer_sheets(const std::vector<Result>& results);
// Both sheets for a terminal; empty if they are.
std::string table_of_peers(const std::vector<Result>& results);

}  // namespace lb::report
