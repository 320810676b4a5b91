#include "kernels/norm/norm.hpp"
#include "kernels/parameters/transfer.hpp"
#include "kernels/plan/task.hpp"

namespace latticebench {
namespace kernels {
namespace {

NormCall lay_out_norm(const TrainingNorm& task, Arena& arena) {
  constexpr int kMostChannels = 1 << 20;
  if (task.rows < 2 || task.channels < 1 || task.channels > kMostChannels || task.dtype == Dtype::fp8)
    throw std::invalid_argument("a batch norm needs 2 rows or more, 1 to 1048576 channels, and no fp8");
  const size_t channels = task.channels;
  return {.task = task,
          .partials = arena.take<float>(2 * channels * norm_parts(task.rows)),
          .pivots = arena.take<float>(channels),
          .sums = arena.take<float>(2 * channels)};
}

void* rows_of_norm(const char* name, const TrainingNorm& task, Array array) {
  require_array(name, array, size_t{1} * task.rows * task.channels * size_of(task.dtype));
  return array.data;
}

NormCall checked_norm(const TrainingNorm& task, Array features, Array statistics, Array workspace) {
  require_built(task.device);
  require_array("workspace", workspace, task.workspace_bytes());
  require_array("statistics", statistics, 4 * sizeof(float) * task.channels);
  Arena arena(workspace.data);
  NormCall call = lay_out_norm(task, arena);
  call.features = rows_of_norm("features", task, features);
  call.statistics = statistics.as<float>();
  return call;
}

void run_norm(const NormCall& call, Stream stream) {
  if constexpr (kHasCuda) {
    if (call.task.device == DeviceKind::cuda) return norm_on_gpu(call, stream);
  }
  norm_on_cpu(call);
}

}  // namespace
}  // namespace kernels

size_t TrainingNorm::workspace_bytes() const {
  Arena arena;
  kernels::lay_out_norm(*this, arena);
  return arena.bytes();
}

void TrainingNorm::forward(Array features, Array output, Array statistics, Array workspace,
                           Stream stream) const {
  kernels::NormCall call = kernels::checked_norm(*this, features, statistics, workspace);
  kernels::require_norm(norm);
  call.result = kernels::rows_of_norm("output", *this, output);
  kernels::run_norm(call, stream);
}

void TrainingNorm::backward(Array features, Array statistics, Array grad_output, Array grad_features,
                            Array grad_parameters, Array workspace, Stream stream) const {
  kernels::NormCall call = kernels::checked_norm(*this, features, statistics, workspace);
  kernels::require_array("grad_parameters", grad_parameters, 2 * sizeof(float) * channels);
  call.is_backward = true;
  call.grad_output = kernels::rows_of_norm("grad_output", *this, grad_output);
  call.result = kernels::rows_of_norm("grad_features", *this, grad_features);
  call.sums = grad_parameters.as<float>();
  kernels::run_norm(call, stream);
}

}  // namespace latticebench
