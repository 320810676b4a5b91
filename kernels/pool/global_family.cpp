#include "kernels/choice/families.hpp"
#include "kernels/pool/grouped.hpp"
#include "kernels/pool/operands.hpp"

namespace latticebench::kernels {
namespace {

Table batch_table(Call& call) {
  return call.parts.find("table", batches_key(call.task), [&] {
    const RowSet rows = input_rows(call.task);
    auto* entries = call.parts.keep<int32_t>(rows.count);
    call.parts.built_by(
        [=, batches = call.task.rows_out](Stream stream) { list_batches(rows, batches, entries, stream); });
    return Table{entries, rows.count, 1};
  });
}

class GlobalPool final : public Family {
 public:
  GlobalPool()
      : Family({"global_pool", DeviceKind::cuda,
                "blocks share each batch item's rows, and their results are joined in a fixed order",
                global_pools(), all_but_wgrad(), every_dtype()}) {}

  void execute(Call& call) const override {
    const Pool pool = pool_of(call.layer);
    const Groups items = groups_of(call, batches_key(call.task), batch_table, call.task.rows_out);
    char* workspace = call.workspace.take<char>(global_pool_workspace(pool, items));
    if (!call.runs()) return;
    call.layer.is_backward()
        ? global_pool_backward(pool, items, pool_gradient_of(call), workspace, call.stream)
        : global_pool(pool, items, call.source(), call.target(), workspace, call.stream);
  }
};

}  // namespace

void add_global_pool(Families& families) { families.push_back(std::make_unique<GlobalPool>()); }

}  // namespace latticebench::kernels
