#include "kernels/pool/operands.hpp"

namespace latticebench::kernels {

void offer_walks(const Task& task, const Offers& offers) {
  const Layer& layer = task.layer;
  if (Walk::can_list(layer.window.taps(), layer.channels_out,
                     static_cast<int>(size_of(output_element(layer.dtype))))) {
    // Long lists reuse more neighbours in L1, but a small cloud must still fill the GPU.
    constexpr std::array<Setting, 3> kShort{{{"list64", 64}, {"list32", 32}, {"list128", 128}}};
    constexpr std::array<Setting, 3> kLong{{{"list128", 128}, {"list256", 256}, {"list64", 64}}};
    for (const Setting& walk : task.rows_out < 200'000 ? kShort : kLong) offers.add(walk);
  }
  offers.add(kTableWalk);
}

PoolGradient pool_gradient_of(const Call& call) {
  const Arrays& arrays = call.arrays;
  return {arrays.grad_output.data, arrays.features.data, arrays.saved_output.data, arrays.grad_features.data};
}

Groups groups_of(Call& call, const PartKey& key, Table (*find_table)(Call&), int count) {
  return call.parts.find("groups", key, [&] {
    const Table table = find_table(call);
    const Groups groups{table, count, call.parts.keep<int32_t>(count + 1),
                        call.parts.keep<int32_t>(static_cast<size_t>(table.taps) * table.rows),
                        call.parts.keep<float>(count)};
    void* scratch = call.parts.scratch(group_scratch_bytes(table, count));
    call.parts.built_by([=](Stream stream) { build_groups(groups, scratch, stream); });
    return groups;
  });
}

void pool_by_gathering(Call& call, const LocalPool& local, Walk walk) {
  if (!call.layer.is_backward()) {
    if (call.runs()) gather_pool(local, call.source(), call.target(), walk, call.stream);
    return;
  }
  char* workspace = call.workspace.take<char>(gather_pool_backward_workspace(local));
  if (call.runs()) gather_pool_backward(local, pool_gradient_of(call), walk, workspace, call.stream);
}

void pool_by_scattering(Call& call, const LocalPool& local, Arrivals arrivals) {
  const bool backward = call.layer.is_backward();
  call.traits.deterministic = arrivals != Arrivals::many || (local.pool.kind == PoolKind::max && !backward);
  char* workspace =
      call.workspace.take<char>(scatter_pool_workspace(local.pool, call.task.target_rows(), arrivals));
  if (!call.runs()) return;
  backward ? scatter_pool_backward(local, pool_gradient_of(call), arrivals, workspace, call.stream)
           : scatter_pool(local, call.source(), call.target(), arrivals, workspace, call.stream);
}

}  // namespace latticebench::kernels
