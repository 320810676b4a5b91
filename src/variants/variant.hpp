#pragma once

#include <functional>
#include <latticebench/variants.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/device_info.hpp"
#include "core/numerics.hpp"
#include "core/operands.hpp"
#include "variants/plan_context.hpp"

namespace lb {

using latticebench::Arrays;
// A case outside its three lists is none of the variant's business: a glob leaves it out.
using latticebench::VariantInfo;

// The bytes that a plan allocates itself, as a Python one does.
struct OwnMemory {
  int64_t workspace = 0, schedule = 0, packed = 0;
};

struct PlanTraits {
  size_t workspace_bytes = 0;
  size_t packed_bytes = 0;
  bool packs = false;           // there is once-per-weights work
  bool deterministic = true;    // the same bits on every run
  bool synchronises = false;    // launch() waits for the host
  bool both_gradients = false;  // a backward launch computes dgrad and wgrad, whichever is asked for
  Numerics numerics;
  OwnMemory own_memory;
};

// Copies one launch's results into the outputs.
using Collector = std::function<void(const Arrays&)>;

// One configuration of a variant, ready for one problem. The harness owns memory, checking and timing.
// A one_shot pass is a forward plan whose map products the harness builds again before each launch.
class Plan {
 public:
  virtual ~Plan() = default;
  const PlanTraits& traits() const { return traits_; }

  // Once per weights, while the features and gradients are poison. Only enqueues.
  virtual void pack(const Arrays& /*arrays*/) {}
  // Only enqueues, unless the traits say otherwise. Writes every element of every output.
  virtual void launch(const Arrays& arrays) = 0;
  // As launch(), but with no conversion to the harness's own conventions, so its results cannot be checked.
  virtual void launch_bare(const Arrays& arrays) { launch(arrays); }
  // For the latest launch, if that left its results in memory of its own. Collecting is never timed.
  virtual Collector collector() { return {}; }
  // FLOP with padding and zero rows counted; none if only the useful ones are done. May synchronise.
  virtual std::optional<double> executed_flop() { return std::nullopt; }

 protected:
  PlanTraits traits_;
};

// A family of kernels. Making one touches no device, so the supervisor can list them.
class Variant {
 public:
  explicit Variant(VariantInfo info, std::string peer = "")
      : info_(std::move(info)), peer_(std::move(peer)) {}
  virtual ~Variant() = default;
  const VariantInfo& info() const { return info_; }
  // The name and version of the other library that it runs, if any.
  const std::string& peer() const { return peer_; }

  bool covers(const Layer& layer) const { return info_.covers(layer); }
  // Why the variant cannot run the problem on the device; none if it can.
  std::optional<std::string> why_unsupported(const Problem& problem, const DeviceInfo& device) const {
    const std::optional<std::string> reason = info_.why_not_covered(problem.layer, device.kind);
    return reason ? reason : obstacle(problem, device);
  }

  // For a supported problem: at least one name, the best guess first. Names use letters, digits, '-' and '_'.
  virtual std::vector<std::string> configs(const Problem& /*problem*/, const DeviceInfo& /*device*/) const {
    return {"default"};
  }
  virtual std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const = 0;

 protected:
  // The limits beyond info()'s lists.
  virtual std::optional<std::string> obstacle(const Problem& /*problem*/,
                                              const DeviceInfo& /*device*/) const {
    return std::nullopt;
  }

 private:
  VariantInfo info_;
  std::string peer_;
};

using VariantList = std::vector<std::shared_ptr<const Variant>>;

// Every variant of this build.
VariantList builtin_variants();
// The built-in one that the library picks when no table speaks; empty if none can run the problem.
latticebench::Choice choose_by_rule(const Problem& problem, const DeviceInfo& device);

}  // namespace lb
