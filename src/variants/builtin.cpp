// The library's families as variants. The tool runs them as any other program would.
#include <latticebench/conv.hpp>
#include <stdexcept>

#include "core/text.hpp"
#include "variants/variant.hpp"

namespace lb {
namespace {

class LibraryPlan final : public Plan {
 public:
  LibraryPlan(PlanContext& context, const latticebench::Choice& choice)
      : conv_(context.layer(), context.sites(), choice), stream_(context.stream()) {
    // The library would rather run something else than nothing.
    if (conv_.choice().variant != choice.variant || conv_.choice().config != choice.config) {
      throw std::invalid_argument(
          text("{} has no configuration {} for this layer", choice.variant, choice.config));
    }
    map_ = conv_.build_map(context.maps());
    context.use(map_);
    traits_ = {.workspace_bytes = conv_.workspace_bytes(),
               .packed_bytes = conv_.packed_bytes(),
               .packs = conv_.packed_bytes() > 0,
               .deterministic = conv_.traits().deterministic,
               .numerics = conv_.traits().numerics};
  }

  void pack(const Arrays& arrays) override { conv_.pack(arrays, stream_); }
  void launch(const Arrays& arrays) override { conv_.run(map_, arrays, stream_); }
  std::optional<double> executed_flop() override { return conv_.executed_flop(map_, stream_); }

 private:
  latticebench::Conv conv_;
  latticebench::Stream stream_;
  latticebench::Map map_;
};

class LibraryVariant final : public Variant {
 public:
  using Variant::Variant;

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    return latticebench::configs(info().name, problem.layer, counted_sites(problem, device.kind),
                                 device.hardware());
  }
  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    return std::make_unique<LibraryPlan>(context, latticebench::Choice{info().name, config});
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    return latticebench::why_unsupported(info().name, problem.layer, counted_sites(problem, device.kind),
                                         device.hardware());
  }
};

}  // namespace

VariantList builtin_variants() {
  VariantList list;
  for (VariantInfo& info : latticebench::variants())
    list.push_back(std::make_shared<LibraryVariant>(std::move(info)));
  return list;
}

latticebench::Choice choose_by_rule(const Problem& problem, const DeviceInfo& device) {
  return latticebench::choose_by_rule(problem.layer, counted_sites(problem, device.kind), device.hardware());
}

}  // namespace lb
