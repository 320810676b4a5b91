#include "variants/cpu/families.hpp"
#include "variants/cpu/products.hpp"
#include "variants/cpu/regions.hpp"

namespace lb::cpu {
namespace {

// Everything from the coordinates on is inside launch(); no map product is used.
class HashMapPlan : public Plan {
 public:
  explicit HashMapPlan(PlanContext& context)
      : problem_(context.problem()),
        direction_(problem_.layer.layout == MapLayout::reversed ? Direction::reversed : Direction::gather),
        lists_pairs_(problem_.layer.layout == MapLayout::pairs),
        sides_{given_rows(context, problem_.input), {}} {
    if (!problem_.layer.generates_rows()) sides_.output = given_rows(context, problem_.output);
    const int64_t searched = direction_ == Direction::gather ? problem_.rows_in() : problem_.rows_out();
    slots_ = {traits_.workspace_bytes, static_cast<int64_t>(CoordIndex::slot_count(searched))};
    if (lists_pairs_) table_ = {traits_.workspace_bytes, problem_.rows_out() * problem_.layer.window.taps()};
  }

  void launch(const Buffers& buffers) override {
    if (problem_.layer.generates_rows()) {
      const std::span<Coord> output(buffers.get<Coord>(Role::output_coords), problem_.rows_out());
      generate_rows(problem_.layer, sides_.input, output);
      sides_.output = output;
    }
    int32_t* entries = lists_pairs_ ? table_.in(buffers.workspace) : buffers.get<int32_t>(Role::table);
    const Table table =
        build_table(problem_.layer, sides_, direction_, entries, slots_.in(buffers.workspace));
    if (!lists_pairs_) return;
    build_pair_lists(table, std::span(buffers.get<Pair>(Role::pairs), problem_.edges),
                     buffers.get<int32_t>(Role::pair_starts));
  }

 private:
  Problem problem_;
  Direction direction_;
  bool lists_pairs_;
  Sides sides_;
  Region<int32_t> slots_, table_;
};

class HashMapVariant : public Variant {
 public:
  HashMapVariant()
      : Variant({"cpu_hash_map",
                 DeviceKind::cpu,
                 "one hash probe per row and tap",
                 {Op::map},
                 {Pass::forward, Pass::one_shot},
                 every_dtype()}) {}

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    return std::make_unique<HashMapPlan>(context);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& /*device*/) const override {
    return problem.layer.layout == MapLayout::pairs ? pair_list_obstacle(problem) : std::nullopt;
  }
};

}  // namespace

void add_hash_map(VariantList& list) { list.push_back(std::make_shared<HashMapVariant>()); }

}  // namespace lb::cpu
