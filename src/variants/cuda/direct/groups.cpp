#include "variants/cuda/direct/groups.hpp"

#include "variants/cuda/bridge.hpp"

namespace lb::cuda {
namespace {

class GroupProduct final : public MapProduct {
 public:
  GroupProduct(PlanContext& context, TableSource table, int count)
      : groups_{table(context), count, context.keep<int32_t>(count + 1)},
        scratch_(context.scratch(kernels::group_scratch_bytes(groups_.table, count))),
        stream_(stream_of(context)) {
    groups_.members = context.keep<int32_t>(static_cast<size_t>(groups_.table.taps) * groups_.table.rows);
    groups_.sizes = context.keep<float>(count);
  }

  void build() override { kernels::build_groups(groups_, scratch_, stream_); }
  const kernels::Groups& groups() const { return groups_; }

 private:
  kernels::Groups groups_;
  void* scratch_;
  cudaStream_t stream_;
};

}  // namespace

kernels::Groups groups_of(PlanContext& context, const std::string& key, TableSource table, int64_t count) {
  return context.product<GroupProduct>("groups", key, table, static_cast<int>(count)).groups();
}

}  // namespace lb::cuda
