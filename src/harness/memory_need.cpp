#include "harness/memory_need.hpp"

#include "harness/device_operands.hpp"

namespace lb::harness {

MemoryNeed memory_need(const Problem& problem) {
  constexpr double kFills = 3;
  constexpr double kLimits = 4;        // the lowest and highest passing outputs, on two fills
  constexpr double kAnswerBytes = 12;  // an element's fp64 value and its bound
  constexpr double kEdgeBytes = 16;    // in the reference's map, both ways
  double inputs = 0, activations = 0, outputs = 0, output_elements = 0;
  for (const OperandSpec& spec : inputs_of(problem)) {
    inputs += static_cast<double>(spec.bytes());
    if (is_activation(spec.role)) activations += static_cast<double>(spec.bytes());
  }
  for (const OperandSpec& spec : outputs_of(problem)) {
    outputs += static_cast<double>(spec.bytes());
    output_elements += static_cast<double>(element_count(spec.shape));
  }
  const auto coords = static_cast<double>((problem.rows_in() + problem.rows_out()) * sizeof(Coord));
  const int64_t columns = problem.layer.pass == Pass::dgrad ? problem.rows_in() : problem.rows_out();
  const auto table = static_cast<double>(problem.layer.window.taps() * columns * sizeof(int32_t));
  // Variants see one more copy of the inputs, and activations also have a tape and its stage.
  return {(kFills + 1) * inputs + 2 * activations + (1 + kLimits) * outputs + coords + 2 * table,
          kFills * (inputs + kAnswerBytes * output_elements + outputs) + 2 * outputs + coords +
              kEdgeBytes * static_cast<double>(problem.edges)};
}

}  // namespace lb::harness
