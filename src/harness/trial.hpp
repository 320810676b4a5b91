#pragma once

#include <string>

#include "harness/loaded_plan.hpp"

namespace lb::harness {

// Which launches one configuration gets on one problem. Any finding throws WrongAnswer.
class Trial {
 public:
  Trial(Bench& bench, CaseData& data, Evidence& evidence, ProductStore& store, const Problem& problem,
        const Variant& variant, const std::string& config);

  const std::string& config() const { return plan_.config(); }

  // Writes what the plan declares and needs into `result`. Throws if the declarations void the check.
  void describe(Result& result) const;
  // Compares no output.
  double brief_us();
  // Writes the error and the times into `result`.
  void complete(const Effort& effort, Result& result);
  // As complete(), where only the verdict is wanted.
  void check(const Effort& effort);
  // One compared launch on each fill.
  void check_briefly();

 private:
  LoadedPlan load(reference::Fill fill, const std::function<void()>& after_packing = {});
  void launch_on_other_fills();
  void check_exact_fill(const Effort& effort);
  void check_real_fill(LoadedPlan& real, const Effort& effort) const;
  void measure_map_costs(const Effort& effort, Result& result);
  void measure_packing(const Effort& effort, Result& result);
  std::string weakness();

  Bench* bench_;
  CaseData* data_;
  Evidence* evidence_;
  ReadyPlan plan_;
};

}  // namespace lb::harness
