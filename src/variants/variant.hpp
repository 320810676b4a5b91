#pragma once

#include <array>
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

// Device pointers for one launch. A role that the pass does not use is null.
struct Buffers {
  std::array<void*, kRoleCount> operands{};
  void* workspace = nullptr;  // poisoned before a checked launch, and holds nothing between launches
  void* packed = nullptr;     // what pack() wrote

  template <class T = void>
  T* get(Role role) const {
    return static_cast<T*>(operands[static_cast<size_t>(role)]);
  }
  void set(Role role, void* memory) { operands[static_cast<size_t>(role)] = memory; }
};

struct PlanTraits {
  size_t workspace_bytes = 0;
  size_t packed_bytes = 0;    // 0 if there is no once-per-weights work
  bool deterministic = true;  // the same bits on every run
  bool synchronises = false;  // launch() waits for the host
  Numerics numerics;
};

// One configuration of a variant, ready for one problem. The harness owns memory, checking and timing.
// A one_shot pass is a forward plan whose map products the harness builds again before each launch.
class Plan {
 public:
  virtual ~Plan() = default;
  const PlanTraits& traits() const { return traits_; }

  // Once per weights, while the features and gradients are poison. Only enqueues.
  virtual void pack(const Buffers& /*buffers*/) {}
  // Only enqueues, unless the traits say otherwise. Writes every element of every output.
  virtual void launch(const Buffers& buffers) = 0;
  // FLOP with padding and zero rows counted; none if only the useful ones are done. May synchronise.
  virtual std::optional<double> executed_flop() { return std::nullopt; }

 protected:
  PlanTraits traits_;
};

struct VariantInfo {
  std::string name;
  DeviceKind device = DeviceKind::cpu;
  std::string summary;
  // A case outside these three lists is none of the variant's business: a glob leaves it out.
  std::vector<Op> ops;
  std::vector<Pass> passes;
  std::vector<Dtype> dtypes;
};

// A family of kernels. Making one touches no device, so the supervisor can list them.
class Variant {
 public:
  explicit Variant(VariantInfo info) : info_(std::move(info)) {}
  virtual ~Variant() = default;
  const VariantInfo& info() const { return info_; }

  bool covers(const Layer& layer) const;
  // Why the variant cannot run the problem on the device; none if it can.
  std::optional<std::string> why_unsupported(const Problem& problem, const DeviceInfo& device) const;

  // For a supported problem: at least one name, the best guess first. Names use letters, digits, '-' and '_'.
  virtual std::vector<std::string> configs(const Problem& /*problem*/, const DeviceInfo& /*device*/) const {
    return {"default"};
  }
  virtual std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const = 0;
  // Whether `auto` should take it for this layer ahead of the variants that are listed before it.
  virtual bool specialises_in(const Layer& /*layer*/) const { return false; }

 protected:
  // The limits beyond info()'s lists.
  virtual std::optional<std::string> obstacle(const Problem& /*problem*/,
                                              const DeviceInfo& /*device*/) const {
    return std::nullopt;
  }

 private:
  VariantInfo info_;
};

using VariantList = std::vector<std::shared_ptr<const Variant>>;

// Every variant of this build.
VariantList builtin_variants();

}  // namespace lb
