#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "harness/bench.hpp"
#include "harness/effort.hpp"
#include "harness/evidence.hpp"
#include "harness/replay.hpp"
#include "reference/pose.hpp"
#include "variants/variant.hpp"

namespace lb::harness {

class CaseData;
class Trial;

// Checks and times plans on one device, in this process. It keeps the fills, answers and uploads of the
// latest problem, so measure all of a problem's variants in a row, and its one_shot twin next.
class Harness {
 public:
  Harness(Device& device, uint64_t seed, TimingMode timing, StageListener listener = {},
          ActivityMeter meter = {});
  ~Harness();

  // `config` is a name or "best". Fills in all of the result but its floor, ids and names of clouds and
  // networks. An exception means that the device may be unusable.
  Result measure(const reference::Posed& posed, const Variant& variant, const std::string& config,
                 const Effort& effort);
  // Set by a measure() that gave `wrong`.
  const Evidence& evidence() const { return evidence_; }

  struct Step {
    reference::Posed posed;
    const Variant* variant;
    std::string config;
  };
  // Keeps every step's plan alive and times them in order, as one piece of work.
  Replay replay(const std::vector<Step>& steps, const ReplayOptions& options);

  // Frees the map products and the latest problem's data.
  void forget();

 private:
  struct Attempt;
  void run(const Attempt& attempt, Result& result);
  std::unique_ptr<Trial> start(const Attempt& attempt, const std::string& config, Result& result);
  std::unique_ptr<Trial> fastest(const Attempt& attempt, Result& result);
  void check_others(const Attempt& attempt, Result& result);
  void release_device_memory();

  Bench bench_;
  uint64_t seed_;
  ProductStore store_;
  std::unique_ptr<CaseData> data_;
  Evidence evidence_;
  std::set<std::string> checked_in_full_;  // of the configurations that were not chosen
};

// A result that says what the problem is and which variant meets it, and nothing more yet.
Result blank_result(const Problem& problem, const Variant& variant);

}  // namespace lb::harness
