#include "tune/auto_variant.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "tune/table.hpp"

namespace lb::tune {
namespace {

template <class Enum>
std::vector<Enum> every() {
  std::vector<Enum> values(names_of(Enum{}).size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

class AutoVariant : public Variant {
 public:
  AutoVariant(DeviceKind device, VariantList others, std::optional<Table> table, std::string table_path)
      : Variant({kAutoName, device, "picks another variant, by the --tuning table or by a built-in rule",
                 every<Op>(), every<Pass>(), every<Dtype>()}),
        others_(std::move(others)),
        table_(std::move(table)),
        table_path_(std::move(table_path)) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& device) const override {
    const latticebench::Choice chosen = pick(problem, device);
    return {chosen.variant + "-" + chosen.config};
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    const latticebench::Choice chosen = pick(context.problem(), context.device().info());
    return named(chosen.variant).plan(context, chosen.config);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    if (!pick(problem, device).variant.empty()) return std::nullopt;
    return "no built-in variant can run this case";
  }

 private:
  const Variant& named(const std::string& name) const {
    for (const auto& variant : others_) {
      if (variant->info().name == name) return *variant;
    }
    throw InputError(text(
        "{}: the table uses the variant \"{}\", which this build lacks; if it is a plug-in's, add --plugin",
        table_path_, name));
  }

  // As latticebench::choose, but a table's winner may also be a plug-in's.
  latticebench::Choice pick(const Problem& problem, const DeviceInfo& device) const {
    if (!table_) return choose_by_rule(problem, device);
    require_device(*table_, table_path_, device);
    const auto can_run = [&](const TableEntry& entry) {
      const Variant& variant = named(entry.variant);
      return !variant.why_unsupported(problem, device) &&
             std::ranges::count(variant.configs(problem, device), entry.config) > 0;
    };
    const TableEntry* entry =
        nearest_entry(table_->entries, key_of(problem.layer, problem.rows_out(), problem.edges), can_run);
    return entry != nullptr ? latticebench::Choice{entry->variant, entry->config}
                            : choose_by_rule(problem, device);
  }

  VariantList others_;
  std::optional<Table> table_;
  std::string table_path_;
};

}  // namespace

void add_auto_variants(VariantList& variants, const std::string& table_path) {
  const std::optional<Table> table =
      table_path.empty() ? std::nullopt : std::optional(read_table(table_path));
  for (const DeviceKind device : every<DeviceKind>()) {
    VariantList others = variants;
    std::erase_if(others, [&](const auto& variant) { return variant->info().device != device; });
    if (!others.empty())
      variants.push_back(std::make_shared<AutoVariant>(device, std::move(others), table, table_path));
  }
}

}  // namespace lb::tune
