// Prints costs.inc, fitted to the implicit GEMMs and weight gradients of result files. It uses the library's
// own estimates.
#include <cmath>
#include <iostream>
#include <map>
#include <utility>

#include "core/problem.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "kernels/choice/rule.hpp"
#include "kernels/conv/implicit/choice.hpp"
#include "kernels/conv/implicit/estimate.hpp"
#include "kernels/conv/wgrad/choice.hpp"

namespace {

using namespace latticebench;
using namespace latticebench::kernels;

struct Measurement {
  Task task;
  Config config;
  double launch_us;
  double build_us = 0, multiplied_taps = 0;  // 0 in a weight gradient
};

// The measurements of each case.
using Cases = std::map<std::string, std::vector<Measurement>>;

void add_measurements(const std::string& path, Cases& cases) {
  const lb::ResultFile file = lb::read_result_file(path);
  for (const lb::Result& result : file.results) {
    const Layer& layer = result.layer;
    const bool is_wgrad = layer.pass == Pass::wgrad;
    const bool has_costs = is_wgrad
                               ? result.variant == "implicit_wgrad_pairs"
                               : result.variant.starts_with("implicit_") || result.variant == "pointwise";
    const bool is_bare = !layer.normalises() && !layer.residual && layer.pass != Pass::one_shot &&
                         !(layer.is_backward() && (layer.relu || layer.bias));
    if (!has_costs || !is_bare || !result.time_us || result.edges == 0) continue;
    const Sites sites{{nullptr, static_cast<int>(result.rows_in)},
                      {nullptr, static_cast<int>(result.rows_out)},
                      lb::density_of(result.edges, result.rows_out)};
    const Task task(layer, sites, file.environment.device.hardware());
    const std::optional<Pick> pick = pick_named(task, {result.variant, result.config});
    if (!pick) continue;
    Measurement& measurement =
        cases[path + result.case_id].emplace_back(Measurement{task, pick->config, result.time_us->median});
    if (is_wgrad) continue;
    for (const auto& [part, us] : result.schedule_parts_us)
      measurement.build_us += part == "order" || part == "schedule" ? us : 0;
    const ImplicitGemm gemm(*pick->config.as<GemmChoice>().kernel, gemm_problem(task), 1);
    measurement.multiplied_taps = result.executed_flop / gemm.flop_per_row() / task.target_rows();
  }
}

// The root mean square of the logarithm of estimate over measurement. Ranking is the aim, so launches count
// less the further they are behind their case's fastest, and so does an error that all of a case's share.
double error_of(const Costs& costs, const Cases& cases) {
  constexpr double kClose = 1.3, kSharedErrorForgiven = 0.9, kOtherWeight = 0.2;
  double squares = 0, weights = 0;
  const auto add = [&](double estimated, double measured, double weight) {
    const double error = estimated > 0 && measured > 0 ? std::log(estimated / measured) : 0;
    squares += weight * error * error;
    weights += weight;
    return weight * error;
  };
  for (const auto& [id, measurements] : cases) {
    const double fastest = std::ranges::min_element(measurements, {}, &Measurement::launch_us)->launch_us;
    double case_error = 0, case_weight = 0;
    for (const auto& [task, config, launch_us, build_us, multiplied_taps] : measurements) {
      const double closeness = std::min(kClose * fastest / launch_us, 1.0);
      // A slow launch may have a cheap map.
      const double weight = std::max(closeness * closeness, kOtherWeight);
      case_weight += weight;
      if (task.layer.pass == Pass::wgrad) {
        case_error += add(wgrad_us(config.as<WgradChoice>(), task, costs), launch_us, weight);
        continue;
      }
      const auto choice = config.as<GemmChoice>();
      const Estimator estimator(*choice.kernel, task, costs);
      case_error += add(estimator.launch_us(choice.schedule), launch_us, weight);
      add(estimator.build_us(choice.schedule), build_us, kOtherWeight);
      add(estimator.multiplied_taps(choice.schedule), multiplied_taps, kOtherWeight);
    }
    squares -= kSharedErrorForgiven * case_error * case_error / case_weight;
  }
  return std::sqrt(squares / weights);
}

using Numbers = std::vector<std::pair<const char*, double*>>;

Numbers numbers_of(GemmCost& cost) {
  return {{"launch", &cost.launch},
          {"stage", &cost.stage},
          {"lone_stage", &cost.lone_stage},
          {"tile", &cost.tile},
          {"gathered_stage", &cost.gathered_stage},
          {"crowding", &cost.crowding}};
}

Numbers numbers_of(WgradCost& cost) {
  return {{"launch", &cost.launch},
          {"products", &cost.products},
          {"reads", &cost.reads},
          {"block", &cost.block},
          {"lone", &cost.lone}};
}

Numbers numbers_of(OrderingCost& cost) {
  return {{"waste", &cost.waste},
          {"fixed", &cost.fixed},
          {"per_window", &cost.per_window},
          {"per_thousand_rows", &cost.per_thousand_rows},
          {"per_thousand_windows", &cost.per_thousand_windows}};
}

// Those that are in no row.
Numbers numbers_of(Costs& costs) {
  return {{"join", &costs.join},
          {"join_per_million_sums", &costs.join_per_million_sums},
          {"longest_tile", &costs.longest_tile},
          {"split_steps", &costs.split_steps},
          {"unsorted_gather", &costs.unsorted_gather},
          {"build_per_split", &costs.build_per_split},
          {"peel", &costs.peel},
          {"fine_waste", &costs.fine_waste},
          {"fine_peel", &costs.fine_peel},
          {"wgrad_per_million_sums", &costs.wgrad_per_million_sums},
          {"wgrad_idle", &costs.wgrad_idle}};
}

// Scales one number at a time, by ever smaller factors. What no result depends on keeps its value.
Costs fitted(Costs costs, const Cases& cases) {
  Numbers numbers = numbers_of(costs);
  const auto add_rows = [&](auto& rows) {
    for (auto& row : rows) std::ranges::copy(numbers_of(row), std::back_inserter(numbers));
  };
  add_rows(costs.gemms), add_rows(costs.wgrads), add_rows(costs.orderings);
  double least = error_of(costs, cases);
  for (int round = 0; round < 40; ++round) {
    const double step = 1 + 0.3 * std::pow(0.9, round);
    for (const auto& [name, number] : numbers) {
      for (const double factor : {step, 1 / step}) {
        const double before = std::exchange(*number, *number * factor);
        const double error = error_of(costs, cases);
        if (error >= least - 1e-7) *number = before;
        if (*number != before) least = error;
      }
    }
  }
  return costs;
}

template <class Rows>
void print_rows(Rows& rows) {
  for (auto& row : rows) {
    std::string fields;
    if constexpr (requires { row.kernel; })
      fields = lb::text(", .dtype = Dtype::{}, .kernel = \"{}\"", name_of(row.dtype), row.kernel);
    for (const auto& [name, number] : numbers_of(row)) fields += lb::text(", .{} = {:.4g}", name, *number);
    std::cout << "     {" << fields.substr(2) << "},\n";
  }
}

void print(Costs costs) {
  std::cout << "// The costs of `auto`. scripts/fit-costs writes this file.\n{.gemms = {\n";
  print_rows(costs.gemms);
  std::cout << " },\n .wgrads = {\n";
  print_rows(costs.wgrads);
  std::cout << " },\n .orderings = {{\n";
  print_rows(costs.orderings);
  std::cout << " }}";
  for (const auto& [name, number] : numbers_of(costs))
    std::cout << lb::text(",\n .{} = {:.4g}", name, *number);
  std::cout << "}\n";
}

}  // namespace

int main(int count, char** arguments) try {
  Cases cases;
  for (int i = 1; i < count; ++i) add_measurements(arguments[i], cases);
  if (cases.empty()) throw std::runtime_error("give result files with times of implicit GEMMs");
  const Costs costs = fitted(fitted_costs(), cases);
  std::cerr << lb::text(
      "{} cases; the root mean square of log(estimate / time) is\nbefore {:.3f}\nafter {:.3f}\n",
      cases.size(), error_of(fitted_costs(), cases), error_of(costs, cases));
  print(costs);
} catch (const std::exception& error) {
  std::cerr << "fit-costs: " << error.what() << '\n';
  return 2;
}
