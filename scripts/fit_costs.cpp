// Prints costs.inc, fitted to the fp16 implicit GEMMs of result files. It uses the library's own estimate.
#include <cmath>
#include <iostream>
#include <utility>

#include "core/problem.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "kernels/choice/rule.hpp"
#include "kernels/conv/implicit/choice.hpp"
#include "kernels/conv/implicit/estimate.hpp"

namespace {

using namespace latticebench;
using namespace latticebench::kernels;

struct Measurement {
  Task task;
  GemmChoice choice;
  double launch_us, build_us;
};

void add_measurements(const lb::ResultFile& file, std::vector<Measurement>& measurements) {
  for (const lb::Result& result : file.results) {
    const Layer& layer = result.layer;
    const bool is_gemm = result.variant.starts_with("implicit_") || result.variant == "pointwise";
    const bool is_bare = !layer.normalises() && !layer.residual &&
                         (layer.pass == Pass::forward || (layer.pass == Pass::dgrad && !layer.relu));
    if (!is_gemm || !is_bare || layer.dtype != Dtype::fp16 || !result.time_us || result.edges == 0) continue;
    const Sites sites{{nullptr, static_cast<int>(result.rows_in)},
                      {nullptr, static_cast<int>(result.rows_out)},
                      lb::density_of(result.edges, result.rows_out)};
    const Task task(layer, sites, file.environment.device.hardware());
    const std::optional<Pick> pick = pick_named(task, {result.variant, result.config});
    // Another layer's schedule includes finding its rows, which every choice pays alike.
    const double build_us = layer.support == Support::submanifold ? result.schedule_us : 0;
    if (pick) measurements.push_back({task, pick->config.as<GemmChoice>(), result.time_us->median, build_us});
  }
}

// The root mean square of the logarithm of estimate over measurement.
double error_of(const Costs& costs, const std::vector<Measurement>& measurements) {
  double squares = 0, count = 0;
  const auto add = [&](double estimated, double measured) {
    if (estimated <= 0 || measured <= 0) return;
    squares += std::pow(std::log(estimated / measured), 2);
    ++count;
  };
  for (const auto& [task, choice, launch_us, build_us] : measurements) {
    const Estimator estimator(*choice.kernel, task, costs);
    add(estimator.launch_us(choice.schedule), launch_us);
    add(estimator.build_us(choice.schedule), build_us);
  }
  return std::sqrt(squares / count);
}

// Scales one number at a time, by ever smaller factors. What no result depends on keeps its value.
Costs fitted(Costs costs, const std::vector<Measurement>& measurements) {
  std::vector<double*> numbers{&costs.join, &costs.join_per_million_sums};
  for (KernelCost& cost : costs.kernels)
    numbers.insert(numbers.end(), {&cost.launch, &cost.stage, &cost.lone_stage, &cost.tile});
  for (OrderingCost& cost : costs.orderings)
    numbers.insert(numbers.end(), {&cost.waste, &cost.fixed, &cost.per_thousand_rows});
  double least = error_of(costs, measurements);
  for (int round = 0; round < 40; ++round) {
    const double step = 1 + 0.3 * std::pow(0.9, round);
    for (double* number : numbers) {
      for (const double factor : {step, 1 / step}) {
        const double before = std::exchange(*number, *number * factor);
        const double error = error_of(costs, measurements);
        if (error >= least - 1e-6) *number = before;
        if (*number != before) least = error;
      }
    }
  }
  return costs;
}

void print(const Costs& costs) {
  std::cout << "// The costs of `auto`, fitted to fp16 layers. scripts/fit-costs writes this "
               "file.\n{.kernels = {{\n";
  for (const KernelCost& cost : costs.kernels) {
    std::cout << lb::text(
        "     {{.kernel = \"{}\", .launch = {:.4g}, .stage = {:.4g}, .lone_stage = {:.4g}, .tile = "
        "{:.4g}}},\n",
        cost.kernel, cost.launch, cost.stage, cost.lone_stage, cost.tile);
  }
  std::cout << " }},\n .orderings = {{\n";
  for (const OrderingCost& cost : costs.orderings) {
    std::cout << lb::text("     {{.waste = {:.4g}, .fixed = {:.4g}, .per_thousand_rows = {:.4g}}},\n",
                          cost.waste, cost.fixed, cost.per_thousand_rows);
  }
  std::cout << lb::text(" }}}},\n .join = {:.4g},\n .join_per_million_sums = {:.4g}}}\n", costs.join,
                        costs.join_per_million_sums);
}

}  // namespace

int main(int count, char** arguments) try {
  std::vector<Measurement> measurements;
  for (int i = 1; i < count; ++i) add_measurements(lb::read_result_file(arguments[i]), measurements);
  if (measurements.empty()) throw std::runtime_error("give result files with times of fp16 implicit GEMMs");
  const Costs costs = fitted(kCosts, measurements);
  std::cerr << lb::text(
      "{} results; the root mean square of log(estimate / time) is\nbefore {:.3f}\nafter {:.3f}\n",
      measurements.size(), error_of(kCosts, measurements), error_of(costs, measurements));
  print(costs);
} catch (const std::exception& error) {
  std::cerr << "fit-costs: " << error.what() << '\n';
  return 2;
}
