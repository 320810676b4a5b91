#include "core/problem.hpp"

#include "core/operands.hpp"

namespace lb {

double useful_flop(const Problem& problem) {
  const Layer& layer = problem.layer;
  if (layer.op == Op::map) return 0;
  const double per_output_channel = layer.is_conv() ? 2.0 * layer.channels_in / layer.groups : 1.0;
  return static_cast<double>(problem.edges) * layer.channels_out * per_output_channel;
}

double least_bytes(const Problem& problem) {
  double bytes = 0;
  for (const auto& operands : {inputs_of(problem), outputs_of(problem)}) {
    for (const OperandSpec& operand : operands) bytes += static_cast<double>(operand.bytes());
  }
  if (problem.layer.op == Op::map || problem.layer.pass == Pass::one_shot) {
    bytes += static_cast<double>(problem.rows_in() * sizeof(Coord));
  }
  return bytes;
}

}  // namespace lb
