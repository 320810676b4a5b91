#include "variants/cuda/direct/variants.hpp"

#include <string_view>

namespace lb::cuda {

std::vector<std::string> walk_configs(const Problem& problem) {
  const Layer& layer = problem.layer;
  const int taps = layer.window.taps();
  const auto result_bytes = static_cast<int>(size_of(output_element(layer.dtype)));
  if (!kernels::Walk::can_list(taps, layer.channels_out, result_bytes)) return {"table"};
  // Long lists reuse more neighbours in L1, but a small cloud must still fill the GPU.
  if (problem.rows_out() < 200'000) return {"list64", "list32", "list128", "table"};
  return {"list128", "list256", "list64", "table"};
}

kernels::Walk walk_named(const std::string& config) {
  constexpr std::string_view kListed = "list";
  return {config.starts_with(kListed) ? std::stoi(config.substr(kListed.size())) : 0};
}

kernels::Pool pool_of(const Layer& layer) {
  const auto kind = [&] {
    switch (layer.op) {
      case Op::max_pool:
      case Op::global_max_pool:
        return kernels::PoolKind::max;
      case Op::sum_pool:
      case Op::global_sum_pool:
      case Op::devoxelize:
        return kernels::PoolKind::sum;
      case Op::voxelize:
        return layer.reduce == Reduce::sum ? kernels::PoolKind::sum : kernels::PoolKind::mean;
      default:
        return kernels::PoolKind::mean;
    }
  };
  return {scalar_of(layer.dtype), kind(), layer.channels_in};
}

kernels::PoolGradient pool_gradient_of(const Buffers& buffers) {
  return {buffers.get(Role::grad_output), buffers.get(Role::features), buffers.get(Role::saved_output),
          buffers.get(Role::grad_features)};
}

}  // namespace lb::cuda
