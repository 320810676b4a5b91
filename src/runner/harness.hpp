#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/result.hpp"
#include "reference/pose.hpp"
#include "runner/effort.hpp"
#include "runner/replay.hpp"
#include "variants/variant.hpp"

namespace lb::runner {

class CaseData;
class ReadyPlan;

// Hears whose code runs next: the configuration's or, with an empty name, the harness's own.
using StageListener = std::function<void(const std::string& config)>;

// What a wrong result was wrong on.
struct Evidence {
  Operands inputs;
  std::optional<Coord> voxel;
};

// Checks and times plans on one device, in this process. It keeps the fills, answers and uploads of the
// latest problem, so measure all of a problem's variants in a row, and its one_shot twin next.
class Harness {
 public:
  Harness(Device& device, uint64_t seed, TimingMode timing, StageListener listener = {});
  ~Harness();

  // `config` is a name or "best". Fills in all of the result but its ids and names of clouds and networks.
  // An exception means that the device may be unusable.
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
  void attempt(const reference::Posed& posed, const Variant& variant, const std::vector<std::string>& configs,
               const Effort& effort, Result& result);

  Device* device_;
  uint64_t seed_;
  TimingMode timing_;
  StageListener listener_;
  ProductStore store_;
  std::unique_ptr<CaseData> data_;
  Evidence evidence_;
};

}  // namespace lb::runner
