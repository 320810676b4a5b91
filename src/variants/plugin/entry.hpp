#pragma once

#include <latticebench/plugin.h>

#include <memory>
#include <optional>
#include <string>

#include "variants/variant.hpp"

// A plug-in's variant, whatever its language. The adapter adds what all of them share.
namespace lb::plugin {

enum class Step { schedule, pack, launch, launch_bare };

// One configuration's answer to one problem.
struct Needs {
  std::optional<std::string> refusal;
  lb_plan plan{};
  std::optional<std::string> schedule_name;
  bool schedules = false, packs = false, both_gradients = false;
};

// One configuration at work on one problem. A step that fails throws.
class Steps {
 public:
  virtual ~Steps() = default;
  // Once, when `call` has its maps. Builds the schedule if asked to, and compiles whatever a step will need.
  virtual OwnMemory start(const lb_call& call, bool builds_schedule) = 0;
  virtual void run(Step step, const lb_call& call) = 0;
  // As Plan::collector.
  virtual std::function<void(const lb_call&)> collector() { return {}; }
};

class Entry {
 public:
  virtual ~Entry() = default;
  virtual Needs needs(const Problem& problem, const DeviceInfo& device, const std::string& config) const = 0;
  virtual std::shared_ptr<Steps> steps(const Problem& problem, const DeviceInfo& device,
                                       const std::string& config) const = 0;
};

// As lb_variant has them: words between spaces.
struct Description {
  std::string name, summary, device, ops, passes, dtypes, configs;
  std::string peer;
};

// Throws InputError if the description has a mistake, or a name that `list` has for that device.
void add_variant(const Description& description, std::shared_ptr<const Entry> entry, VariantList& list);

}  // namespace lb::plugin
