#include "core/text.hpp"
#include "kernels/pool/grouped.hpp"
#include "variants/cuda/direct/groups.hpp"
#include "variants/cuda/direct/variants.hpp"
#include "variants/cuda/map/products.hpp"

namespace lb::cuda {
namespace {

std::string batch_key(const PlanContext& context) {
  return text("batches of {}", context.problem().input->id);
}

class BatchTable final : public MapProduct {
 public:
  explicit BatchTable(PlanContext& context)
      : rows_(input_rows(context)),
        entries_(context.keep<int32_t>(rows_.count)),
        stream_(stream_of(context)) {}

  void build() override { kernels::list_batches(rows_, entries_, stream_); }

  static kernels::Table of(PlanContext& context) {
    const auto& product = context.product<BatchTable>("table", batch_key(context));
    return {product.entries_, product.rows_.count, 1};
  }

 private:
  kernels::RowSet rows_;
  int32_t* entries_;
  cudaStream_t stream_;
};

class GlobalPoolPlan final : public Plan {
 public:
  explicit GlobalPoolPlan(PlanContext& context)
      : pool_(pool_of(context.layer())),
        items_(groups_of(context, batch_key(context), BatchTable::of, context.problem().rows_out())),
        backward_(context.layer().is_backward()),
        stream_(stream_of(context)) {
    traits_.workspace_bytes = kernels::global_pool_workspace(pool_, items_);
  }

  void launch(const Buffers& buffers) override {
    if (backward_) {
      kernels::global_pool_backward(pool_, items_, pool_gradient_of(buffers), buffers.workspace, stream_);
    } else {
      kernels::global_pool(pool_, items_, buffers.get(Role::features), buffers.get(Role::output),
                           buffers.workspace, stream_);
    }
  }

 private:
  kernels::Pool pool_;
  kernels::Groups items_;
  bool backward_;
  cudaStream_t stream_;
};

class GlobalPool final : public Variant {
 public:
  GlobalPool()
      : Variant({"global_pool",
                 DeviceKind::cuda,
                 "blocks share each batch item's rows, and their results are joined in a fixed order",
                 {Op::global_sum_pool, Op::global_avg_pool, Op::global_max_pool},
                 {Pass::forward, Pass::dgrad, Pass::one_shot},
                 every_dtype()}) {}

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    return std::make_unique<GlobalPoolPlan>(context);
  }
};

}  // namespace

std::shared_ptr<const Variant> make_global_pool() { return std::make_shared<GlobalPool>(); }

}  // namespace lb::cuda
