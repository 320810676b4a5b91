#pragma once

#include <optional>
#include <string>

#include "runner/bench.hpp"
#include "runner/case_data.hpp"
#include "runner/evidence.hpp"
#include "runner/ready_plan.hpp"

namespace lb::runner {

// One configuration on one problem. Any finding throws WrongAnswer.
class Trial {
 public:
  Trial(Bench& bench, CaseData& data, Evidence& evidence, ProductStore& store, const Problem& problem,
        const Variant& variant, const std::string& config);

  const std::string& config() const { return plan_.config(); }

  // Unchecked but for the guard bands.
  double brief_us();
  // Writes the plan's sizes, error and times into `result`.
  void complete(const Effort& effort, Result& result);

 private:
  FillData& load(reference::Fill fill);
  void poison();
  void check_guards(FillData& fill);
  SharedOperands checked_launch(FillData& fill, Result& result);
  SharedOperands judge(FillData& fill, const std::string& occasion, Result& result);
  void describe(Result& result) const;
  void measure_costs(Result& result);
  Timing time(const Effort& effort);

  Bench* bench_;
  CaseData* data_;
  Evidence* evidence_;
  ReadyPlan plan_;
};

}  // namespace lb::runner
