#pragma once

#include <map>
#include <string>
#include <vector>

#include "conform/case_sweep.hpp"
#include "variants/variant.hpp"

namespace lb::conform {

struct Subject {
  VariantInfo info;
  bool is_plugin = false;
  // Every edge in every pass, dtype and configuration. Several built-in variants at once are too much for
  // that: they get the key edges so, and take turns at the others.
  bool is_exhaustive = true;
};

// Those that match the glob or, if it is empty, are not built in. Throws InputError if there are none.
std::vector<Subject> choose_subjects(const VariantList& variants, const VariantList& built_in,
                                     const std::string& glob);

struct Lineup {
  std::map<std::string, std::vector<Subject>> by_device;  // as --device names it
  std::vector<std::string> notes;                         // on those that are left out
  bool is_whole = true;                                   // whether the user can have meant to leave them out
};

// `device` is as typed, and the source's workers get it so. With "auto", each kind of variant gets its own.
Lineup line_up(const std::vector<Subject>& subjects, const std::string& device,
               const WorkerSource& start_worker);

}  // namespace lb::conform
