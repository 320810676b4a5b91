#pragma once

#include <string>
#include <vector>

#include "report/sheets.hpp"

// What the kernels chosen for a network gain over `auto`, over each peer, and over the first of several runs.
// Both sides of a gain are always timed by one method, on the same launches.
namespace lb::report {

struct NetworkGains {
  Sheet sheet;
  std::vector<std::string> notes;  // what the rows compare, and why there is none for `auto`
};

NetworkGains network_gains(const Runs& runs);

}  // namespace lb::report
