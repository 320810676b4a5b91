#include "tune/auto_variant.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "tune/table.hpp"

namespace lb::tune {
namespace {

// It runs every convolution, and any other that can is faster.
constexpr const char* kLastResort = "direct";

template <class Enum>
std::vector<Enum> every() {
  std::vector<Enum> values(names_of(Enum{}).size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

struct Sources {
  VariantList all;
  VariantList fallbacks;  // in the order that they are asked, after a layer's specialists
  std::optional<Table> table;
  std::string table_path;
};

class AutoVariant : public Variant {
 public:
  AutoVariant(DeviceKind device, Sources sources)
      : Variant({kAutoName, device, "picks another variant, by the --tuning table or by a built-in rule",
                 every<Op>(), every<Pass>(), every<Dtype>()}),
        sources_(std::move(sources)) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    const Pick chosen = pick(problem, device);
    const std::string& name = chosen.variant->info().name;
    return {name == kAutoName ? chosen.config : name + "-" + chosen.config};
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    const Pick chosen = pick(context.problem(), context.device().info());
    return chosen.variant->plan(context, chosen.config);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    if (pick(problem, device).variant != nullptr) return std::nullopt;
    return "no built-in variant can run this case";
  }

 private:
  struct Pick {
    const Variant* variant = nullptr;
    std::string config;
  };

  const Variant& named(const std::string& name) const {
    for (const auto& variant : sources_.all) {
      if (variant->info().name == name) return *variant;
    }
    throw InputError(text(
        "{}: the table uses the variant \"{}\", which this build lacks; if it is a plug-in's, add --plugin",
        sources_.table_path, name));
  }

  Pick from_table(const Table& table, const Problem& problem, const DeviceInfo& device) const {
    require_device(table, sources_.table_path, device);
    for (const TableEntry* entry :
         table.near(TableKey::of(problem.layer, problem.rows_out(), problem.edges))) {
      const Variant& variant = named(entry->variant);
      if (!variant.why_unsupported(problem, device) &&
          std::ranges::count(variant.configs(problem, device), entry->config) > 0) {
        return {&variant, entry->config};
      }
    }
    return {};
  }

  Pick pick(const Problem& problem, const DeviceInfo& device) const {
    if (sources_.table) {
      if (Pick tuned = from_table(*sources_.table, problem, device); tuned.variant != nullptr) return tuned;
    }
    VariantList asked = sources_.fallbacks;
    std::stable_partition(asked.begin(), asked.end(),
                          [&](const auto& variant) { return variant->specialises_in(problem.layer); });
    for (const auto& variant : asked) {
      if (!variant->why_unsupported(problem, device))
        return {variant.get(), variant->configs(problem, device).front()};
    }
    return {};
  }

  Sources sources_;
};

int fallback_rank(const std::shared_ptr<const Variant>& variant) {
  if (variant->info().name == kAutoName) return 0;
  return variant->info().name == kLastResort ? 2 : 1;
}

}  // namespace

void add_auto_variants(VariantList& variants, size_t builtin_count, const std::string& table_path) {
  const VariantList listed = variants;
  std::erase_if(variants, [](const auto& variant) { return variant->info().name == kAutoName; });
  const std::optional<Table> table =
      table_path.empty() ? std::nullopt : std::optional(read_table(table_path));
  for (const DeviceKind device : every<DeviceKind>()) {
    Sources sources{.table = table, .table_path = table_path};
    for (size_t i = 0; i < listed.size(); ++i) {
      if (listed[i]->info().device != device) continue;
      sources.all.push_back(listed[i]);
      if (i < builtin_count) sources.fallbacks.push_back(listed[i]);
    }
    std::ranges::stable_sort(sources.fallbacks, {}, fallback_rank);
    if (!sources.all.empty()) variants.push_back(std::make_shared<AutoVariant>(device, std::move(sources)));
  }
}

}  // namespace lb::tune
