#include "kernels/norm/norm.hpp"

#include <vector>

#include "kernels/cpu/floats.hpp"
#include "kernels/cpu/threads.hpp"

namespace latticebench::kernels {

void norm_on_cpu(const NormCall& call) {
  const TrainingNorm& task = call.task;
  const Element element = output_element(task.dtype);
  const int64_t channels = task.channels, parts = norm_parts(task.rows);
  // Calls visit(part, row, values, gradients); the gradients are zeros in the forward pass.
  const auto for_rows = [&](const auto& visit) {
    cpu::for_each_item(parts, 4 * channels * task.rows / parts, [&](int64_t part) {
      std::vector<float> values(channels), gradients(channels);
      for (int64_t row = task.rows * part / parts; row < task.rows * (part + 1) / parts; ++row) {
        cpu::read_floats(element, call.features, row * channels, values);
        if (call.is_backward) cpu::read_floats(element, call.grad_output, row * channels, gradients);
        visit(part, row, values, gradients);
      }
    });
  };

  std::vector<ChannelNorm> norms(channels);
  for (int n = 0; n < channels; ++n) {
    if (call.is_backward) norms[n] = ChannelNorm::stored(call.statistics, task.channels, n);
    call.pivots[n] = 0;
    for (int index = 0; index < kPivotRows; ++index)
      call.pivots[n] +=
          cpu::read_value({call.features, element}, pivot_row(index, task.rows) * channels + n) / kPivotRows;
  }
  std::fill_n(call.partials, parts * 2 * channels, 0.0F);
  for_rows([&](int64_t part, int64_t /*row*/, std::span<float> values, std::span<float> gradients) {
    float* sums = call.partials + part * 2 * channels;
    for (int n = 0; n < channels; ++n) {
      const float term =
          call.is_backward ? norms[n].passed(gradients[n], values[n], task.relu) : values[n] - call.pivots[n];
      sums[n] += term;
      sums[channels + n] += term * (call.is_backward ? norms[n].standardised(values[n]) : term);
    }
  });
  for (int64_t n = 0; n < 2 * channels; ++n) {
    double sum = 0;
    for (int64_t part = 0; part < parts; ++part) sum += call.partials[part * 2 * channels + n];
    call.sums[n] = static_cast<float>(sum);
  }

  for (int n = 0; !call.is_backward && n < channels; ++n)
    norms[n] = measure_channel(call, n, true, cpu::read_value, cpu::write_value);
  for_rows([&](int64_t /*part*/, int64_t row, std::span<float> values, std::span<float> gradients) {
    for (int n = 0; n < channels; ++n) {
      const ChannelNorm& norm = norms[n];
      values[n] = call.is_backward
                      ? norm.gradient_of(values[n], norm.passed(gradients[n], values[n], task.relu),
                                         call.sums[n] / task.rows, call.sums[channels + n] / task.rows)
                      : norm.output(values[n], task.relu);
    }
    cpu::write_floats(element, call.result, row * channels, values);
  });
}

}  // namespace latticebench::kernels
