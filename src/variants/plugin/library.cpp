#include "variants/plugin/library.hpp"

#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "core/files.hpp"
#include "core/text.hpp"
#include "variants/plugin/entry.hpp"

namespace lb::plugin {
namespace {

lb_problem describe(const Problem& problem, const DeviceInfo& device) {
  const Layer& layer = problem.layer;
  const int weight_bits = layer.weights == Quantisation::i8 ? 8 : 4;
  lb_problem described{.op = name_of(layer.op).c_str(),
                       .pass = name_of(layer.pass).c_str(),
                       .dtype = name_of(layer.dtype).c_str(),
                       .support = name_of(layer.support).c_str(),
                       .taps = layer.window.taps(),
                       .channels_in = layer.channels_in,
                       .channels_out = layer.channels_out,
                       .groups = layer.groups,
                       .bias = static_cast<int32_t>(layer.bias),
                       .relu = static_cast<int32_t>(layer.relu),
                       .normalized = static_cast<int32_t>(layer.normalises()),
                       .weight_bits = layer.weights == Quantisation::none ? 0 : weight_bits,
                       .weight_group = layer.weight_group,
                       .rows_in = problem.rows_in(),
                       .rows_out = problem.rows_out(),
                       .edges = problem.edges,
                       .batches = problem.batches(),
                       .compute_capability = device.compute_capability,
                       .processors = device.processors,
                       .layout = name_of(layer.layout).c_str(),
                       .reduce = name_of(layer.reduce).c_str(),
                       .interpolation = name_of(layer.interpolation).c_str(),
                       .scale_shift = static_cast<int32_t>(layer.scale_shift),
                       .residual = static_cast<int32_t>(layer.residual)};
  for (int axis = 0; axis < 3; ++axis) {
    described.kernel[axis] = layer.window.kernel[axis];
    described.stride[axis] = layer.window.stride[axis];
    described.padding[axis] = layer.window.padding[axis];
    described.dilation[axis] = layer.window.dilation[axis];
    if (layer.window.extent) described.extent[axis] = (*layer.window.extent)[axis];
    if (!problem.points) continue;
    described.voxel[axis] = problem.points->voxel[axis];
    described.origin[axis] = problem.points->origin[axis];
  }
  return described;
}

// A library that was written without these settings would not know to decline them.
std::optional<std::string> undeclared_settings(const Layer& layer, const lb_plan& plan) {
  std::vector<std::string> names;
  if (layer.residual && (plan.handles & LB_HANDLES_RESIDUAL) == 0) names.emplace_back("residual");
  if (layer.scale_shift && (plan.handles & LB_HANDLES_SCALE_SHIFT) == 0) names.emplace_back("scale_shift");
  if (names.empty()) return std::nullopt;
  return "does not handle " + join(names, " or ");
}

class LibrarySteps final : public Steps {
 public:
  LibrarySteps(const lb_variant& functions, const lb_problem& problem, std::string config)
      : functions_(functions), problem_(problem), config_(std::move(config)) {}

  OwnMemory start(const lb_call& call, bool builds_schedule) override {
    if (builds_schedule) run(Step::schedule, call);
    return {};
  }

  void run(Step step, const lb_call& call) override {
    if (step == Step::schedule) return require("schedule", functions_.schedule, call);
    if (step == Step::pack) return require("pack", functions_.pack, call);
    require("launch", functions_.launch, call);
  }

 private:
  void require(const char* name, const char* (*function)(const lb_call*), lb_call call) const {
    call.problem = &problem_;
    call.config = config_.c_str();
    if (const char* failure = function != nullptr ? function(&call) : nullptr)
      throw std::runtime_error(text("the plug-in's {} failed: {}", name, failure));
  }

  lb_variant functions_;
  lb_problem problem_;
  std::string config_;
};

class LibraryEntry final : public Entry {
 public:
  explicit LibraryEntry(const lb_variant& functions) : functions_(functions) {
    if (functions.plan == nullptr || functions.launch == nullptr)
      throw InputError("plan and launch must not be null");
  }

  Needs needs(const Problem& problem, const DeviceInfo& device, const std::string& config) const override {
    const lb_problem described = describe(problem, device);
    Needs needs;
    if (const char* reason = functions_.plan(&described, config.c_str(), &needs.plan)) return {reason};
    needs.refusal = undeclared_settings(problem.layer, needs.plan);
    if (needs.plan.schedule_name != nullptr) needs.schedule_name = needs.plan.schedule_name;
    needs.schedules = functions_.schedule != nullptr && needs.plan.schedule_bytes > 0;
    needs.packs = functions_.pack != nullptr;
    return needs;
  }

  std::shared_ptr<Steps> steps(const Problem& problem, const DeviceInfo& device,
                               const std::string& config) const override {
    return std::make_shared<LibrarySteps>(functions_, describe(problem, device), config);
  }

 private:
  lb_variant functions_;
};

const lb_plugin& open_plugin(const std::string& path) {
  // dlopen would look for a name without a slash in the system's folders only.
  const std::string file = std::filesystem::absolute(path.empty() ? "." : path);
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError(text("--plugin: cannot load {}", dlerror()));
  const auto describe =
      reinterpret_cast<decltype(&latticebench_plugin)>(dlsym(library, "latticebench_plugin"));
  const lb_plugin* const found = describe != nullptr ? describe() : nullptr;
  if (found == nullptr) throw InputError(text("{}: not a plug-in: it lacks latticebench_plugin()", path));
  if (found->version < 1 || found->version > LB_PLUGIN_VERSION) {
    throw InputError(text("{}: built against version {} of plugin.h, and this build knows versions 1 to {}",
                          path, found->version, LB_PLUGIN_VERSION));
  }
  if (found->variant_count <= 0 || found->variants == nullptr)
    throw InputError(text("{}: has no variants", path));
  return *found;
}

// Version 1 ended before `schedule`.
lb_variant variant_at(const lb_plugin& plugin, size_t index) {
  const size_t size = plugin.version == 1 ? offsetof(lb_variant, schedule) : sizeof(lb_variant);
  lb_variant variant{};
  std::memcpy(&variant, reinterpret_cast<const std::byte*>(plugin.variants) + index * size, size);
  return variant;
}

Description description_of(const lb_variant& variant) {
  const auto words = [](const char* given) { return given != nullptr ? given : ""; };
  return {words(variant.name),   words(variant.summary), words(variant.device), words(variant.ops),
          words(variant.passes), words(variant.dtypes),  words(variant.configs)};
}

}  // namespace

void add_library_variants(const std::string& path, VariantList& list) {
  const lb_plugin& found = open_plugin(path);
  for (int i = 0; i < found.variant_count; ++i) {
    const lb_variant variant = variant_at(found, i);
    blaming(text("{}: variant {}", path, i),
            [&] { add_variant(description_of(variant), std::make_shared<LibraryEntry>(variant), list); });
  }
}

}  // namespace lb::plugin
