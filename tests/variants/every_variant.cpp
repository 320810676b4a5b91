#include "variants/every_variant.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"
#include "harness/harness.hpp"
#include "reference/check.hpp"
#include "support/catch.hpp"
#include "sweep/case_folder.hpp"
#include "sweep/layer_file.hpp"
#include "sweep/sweep.hpp"

namespace lb::test {
namespace {

using Values = std::vector<double>;

Values repeated_rows(const Values& values, int width, int copies) {
  Values wide;
  for (auto row = values.begin(); row != values.end(); row += width) {
    for (int copy = 0; copy < copies; ++copy) wide.insert(wide.end(), row, row + width);
  }
  return wide;
}

// The copies are groups of the layer, or blocks on the diagonal of its weights.
Example side_by_side(const Example& one, int copies, bool as_groups) {
  const int in = one.layer.channels_in;
  const int out = one.layer.channels_out;
  Example wide = one;
  wide.layer.channels_in *= copies;
  wide.layer.channels_out *= copies;
  wide.features = repeated_rows(one.features, in, copies);
  wide.output = repeated_rows(one.output, out, copies);
  wide.weights = repeated_rows(one.weights, in * out, copies);
  if (as_groups) wide.layer.groups = copies;
  if (as_groups || one.weights.empty()) return wide;
  Values diagonal(wide.weights.size() * copies);
  for (int row = 0; row * out < std::ssize(wide.weights); ++row) {
    std::copy_n(&wide.weights[row * out], out, &diagonal[(row * copies + row / in % copies) * out]);
  }
  wide.weights = std::move(diagonal);
  return wide;
}

bool holds_exactly(Dtype dtype, const Values& values) {
  return std::ranges::all_of(values,
                             [&](double value) { return round_to(input_element(dtype), value) == value; });
}

bool same_bits(const Tensor& left, const Tensor& right) {
  return std::memcmp(left.data(), right.data(), left.bytes()) == 0;
}

std::string first_difference(const Tensor& actual, const Tensor& expected) {
  if (same_bits(actual, expected)) return "none";
  for (int64_t i = 0; i < actual.size(); ++i) {
    if (actual.at(i) != expected.at(i))
      return text("element {} is {}, not {}", i, actual.at(i), expected.at(i));
  }
  return "none";
}

}  // namespace

int EveryVariant::for_each_plan(const Problem& problem, const std::function<void(harness::ReadyPlan&)>& test,
                                std::string_view prefix) {
  int plans = 0;
  for (const auto& variant : variants_) {
    if (!variant->info().name.starts_with(prefix) || variant->why_unsupported(problem, device_->info()))
      continue;
    for (const std::string& config : variant->configs(problem, device_->info())) {
      INFO(variant->info().name << "/" << config << " on " << layer_file_text({problem.layer}));
      try {
        harness::ReadyPlan plan(*device_, store_, problem, *variant, config);
        test(plan);
        ++plans;
      } catch (const WrongAnswer& finding) {
        FAIL_CHECK(finding.what());
      } catch (const OutOfMemory& shortage) {
        skip(text("{}/{}: {}", variant->info().name, config, shortage.what()));
        store_ = {};
      }
    }
  }
  return plans;
}

int EveryVariant::expect_as_is(const Example& example) {
  const reference::Posed posed = poser_.pose(example.layer, example.sites);
  Problem problem = posed.problem;
  if (!example.output_rows.empty()) REQUIRE((problem.output->coords == example.output_rows));
  Operands inputs;
  for (const OperandSpec& input : inputs_of(problem)) {
    inputs[input.role] = Tensor::from_values(
        input.element, input.shape, input.role == Role::weights ? example.weights : example.features);
  }
  const OperandSpec output = outputs_of(problem).front();
  std::optional<Tensor> expected;
  if (!example.output.empty() || example.features.empty()) {
    expected = Tensor::from_values(output.element, output.shape, example.output);
    const auto answer = reference::solve(posed, inputs, reference::Fill::real);
    CHECK(first_difference(reference::rounded_outputs(*answer).at(Role::output), *expected) == "none");
  }

  const harness::DeviceOperands uploaded(*device_, inputs);
  harness::DeviceOperands outputs(*device_, outputs_of(problem));
  const auto test = [&](harness::ReadyPlan& plan) {
    plan.bind(uploaded, outputs);
    std::optional<Tensor> first;
    for (int run = 0; run < example.runs; ++run) {
      outputs.poison();
      plan.poison();
      plan.enqueue();
      Operands host;
      outputs.download(host);
      if (expected) CHECK(first_difference(host.at(Role::output), *expected) == "none");
      if (first && plan.traits().deterministic) CHECK(same_bits(host.at(Role::output), *first));
      if (!first) first = host.at(Role::output);
    }
    outputs.check_guards();
  };
  const int plans = for_each_plan(problem, test);
  problem.layer.pass = Pass::one_shot;
  return plans + (example.runs == 1 ? for_each_plan(problem, test) : 0);
}

void EveryVariant::expect(const Example& example) {
  if (!device_) return;
  Example narrow = example;
  const Layer& layer = example.layer;
  if (layer.is_conv() && narrow.weights.empty()) {
    narrow.weights.assign(layer.window.taps() * layer.channels_in * layer.channels_out, 1);
  }
  std::vector<Example> forms{narrow};
  if (const int copies = 64 / layer.channels_in; copies >= 16) {
    forms.push_back(side_by_side(narrow, 4, false));
    // A wide layer with thousands of taps has too many weights for a quick test.
    if (layer.window.taps() < 1000) forms.push_back(side_by_side(narrow, copies, false));
    if (layer.is_conv()) forms.push_back(side_by_side(narrow, copies, true));
  }
  int plans = 0;
  for (const Dtype dtype : {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8}) {
    if (dtype != example.only_dtype.value_or(dtype) || !holds_exactly(dtype, example.features)) continue;
    for (Example& form : forms) {
      form.layer.dtype = dtype;
      plans += expect_as_is(form);
    }
  }
  CHECK(plans > 0);
}

void EveryVariant::check_relatives(const Example& example) {
  if (!device_) return;
  std::vector<Layer> layers;
  for (const Op op : {Op::conv, Op::sum_pool, Op::max_pool, Op::avg_pool}) {
    layers.push_back(
        {.channels_in = 16, .channels_out = 16, .dtype = Dtype::fp16, .window = kPointWindow, .op = op});
  }
  for (const MapLayout layout : {MapLayout::table, MapLayout::reversed, MapLayout::pairs}) {
    layers.push_back({.channels_in = 1,
                      .channels_out = 1,
                      .dtype = Dtype::fp32,
                      .window = kPointWindow,
                      .op = Op::map,
                      .layout = layout});
  }
  harness::Harness harness(*device_, 0, TimingMode::warm);
  for (Layer& layer : layers) {
    layer.window = example.layer.window;
    layer.support = example.layer.support;
    const reference::Posed posed = poser_.pose(layer, example.sites);
    for (const Problem& problem : in_every_pass(posed.problem)) {
      for (const auto& variant : variants_) {
        if (variant->why_unsupported(problem, device_->info())) continue;
        const Result result =
            harness.measure({problem, posed.edges}, *variant, kBestConfig, harness::Effort::check_only());
        INFO(result.variant << "/" << result.config << ": " << result.reason << " on "
                            << layer_file_text({problem.layer}));
        CHECK(name_of(result.status) == "passed");
      }
    }
  }
}

}  // namespace lb::test
