#pragma once

#include <string>
#include <vector>

#include "reference/check.hpp"
#include "sweep/case_folder.hpp"
#include "variants/variant.hpp"

namespace lb::harness {

struct ApplyChoice {
  const Variant* variant = nullptr;  // null for the reference
  Device* device = nullptr;          // of the variant
  std::string config;                // empty for the variant's best guess
  Numerics expected_numerics;        // the roundings that the caller's own outputs may have
};

// One pass of a variant, or one of the caller's outputs, against the reference.
struct Judgement {
  std::string subject;
  reference::Verdict verdict;
};

struct Application {
  Operands outputs;
  std::vector<Judgement> judgements;
  std::vector<std::string> not_run;  // why something that was to be judged was not
};

// Runs the pass that layer.json names, and each other pass that the folder has the arrays for.
// Throws InputError if an array or the configuration is missing, or if a variant differs from the reference
// only where the arrays are not finite.
Application apply_case(const CaseFolder& folder, const ApplyChoice& choice);

}  // namespace lb::harness
