#include "runner/memory_need.hpp"

#include "core/operands.hpp"

namespace lb::runner {

MemoryNeed memory_need(const Problem& problem) {
  constexpr double kFills = 2;
  constexpr double kAnswerBytes = 12;  // an element's fp64 value and its bound
  constexpr double kStagedOutputs = 4;
  constexpr double kEdgeBytes = 16;  // in the reference's map, both ways
  double inputs = 0, outputs = 0, output_elements = 0;
  for (const OperandSpec& spec : inputs_of(problem)) inputs += static_cast<double>(spec.bytes());
  for (const OperandSpec& spec : outputs_of(problem)) {
    outputs += static_cast<double>(spec.bytes());
    output_elements += static_cast<double>(element_count(spec.shape));
  }
  const auto coords = static_cast<double>((problem.rows_in() + problem.rows_out()) * sizeof(Coord));
  const int64_t columns = problem.layer.pass == Pass::dgrad ? problem.rows_in() : problem.rows_out();
  const auto table = static_cast<double>(problem.layer.geometry.taps() * columns * sizeof(int32_t));
  return {kFills * inputs + outputs + coords + 2 * table,
          (kFills + 1) * inputs + kFills * kAnswerBytes * output_elements + kStagedOutputs * outputs +
              coords + kEdgeBytes * static_cast<double>(problem.edges)};
}

}  // namespace lb::runner
