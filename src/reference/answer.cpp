#include "reference/answer.hpp"

#include "core/text.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

Tensor rounded_copy(const Tensor& values, const OperandSpec& output) {
  return tabulate(
      output.element, output.shape, [](int64_t, double value) { return value; }, values);
}

}  // namespace

std::shared_ptr<const Answer> solve(const Posed& posed, const Operands& inputs, Fill fill) {
  const Problem& problem = posed.problem;
  const Question question{problem.layer, *posed.edges, problem.points.get(), inputs, fill};
  ExpectedOutputs outputs = problem.layer.op == Op::map ? solve_map(posed) : solve_arithmetic(question);
  for (const OperandSpec& output : outputs_of(problem)) {
    Expected& expected = outputs.at(output.role);
    if (expected.magnitude) continue;
    if (expected.value.element() != output.element || expected.value.shape() != output.shape)
      expected.value = rounded_copy(expected.value, output);
  }
  return std::make_shared<const Answer>(Answer{posed, inputs, fill, std::move(outputs)});
}

Operands rounded_outputs(const Answer& answer) {
  Operands outputs;
  for (const OperandSpec& output : outputs_of(answer.posed.problem)) {
    // Always a copy: tensors share their bytes, and the caller may write to these.
    outputs[output.role] = rounded_copy(answer.outputs.at(output.role).value, output);
  }
  return outputs;
}

std::optional<std::string> weakness(const Answer& answer) {
  constexpr int64_t kSamples = 4096;
  constexpr int64_t kFewest = 64;  // among fewer, zeros can be chance
  const Layer& layer = answer.posed.problem.layer;
  if (answer.fill == Fill::sparse) return std::nullopt;  // its short sums are empty by design
  // Only the maxima get a gradient, whatever the fill.
  if (layer.op == Op::map || (layer.takes_maxima() && layer.is_backward())) return std::nullopt;
  const OperandSpec output = outputs_of(answer.posed.problem).front();
  const Expected& expected = answer.outputs.at(output.role);
  const int64_t size = expected.value.size();
  int64_t seen = 0;
  int64_t zeros = 0;
  for (int64_t index = 0; index < size; index += (size / kSamples) | 1) {
    if (expected.summation.edges(index / (size / output.shape[0])) == 0) continue;
    ++seen;
    zeros += round_to(output.element, expected.value.at(index)) == 0 ? 1 : 0;
  }
  if (seen < kFewest || zeros * 10 <= seen * 9) return std::nullopt;
  return text("the {} fill leaves {}% of {} zero, so agreeing with it proves little", name_of(answer.fill),
              100 * zeros / seen, name_of(output.role));
}

}  // namespace lb::reference
