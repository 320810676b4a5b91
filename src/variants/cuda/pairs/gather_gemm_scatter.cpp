#include "core/error.hpp"
#include "core/text.hpp"
#include "device/cuda/cublas.hpp"
#include "kernels/map/fill.hpp"
#include "variants/cuda/bridge.hpp"
#include "variants/cuda/map/products.hpp"
#include "variants/cuda/pairs/pair_plan.hpp"
#include "variants/cuda/pairs/staging.hpp"
#include "variants/cuda/pairs/variants.hpp"

namespace lb::cuda {
namespace {

// The host's share of the dataflow: it lays the taps out anew for each launch, from the latest counts.
class TapStager {
 public:
  TapStager(PlanContext& context, Batching batching, size_t slot_bytes)
      : starts_(&host_pair_starts(context)),
        identity_(identity_tap(context.layer())),
        batching_(batching),
        slot_bytes_(slot_bytes),
        capacity_(stage_taps(*starts_, identity_, batching, slot_bytes)),
        stream_(stream_of(context)) {}

  const Staging& capacity() const { return capacity_; }

  Staging stage() const {
    Staging staging = stage_taps(*starts_, identity_, batching_, slot_bytes_);
    if (staging.slot_count > capacity_.slot_count || staging.gathered_slots > capacity_.gathered_slots) {
      throw WrongAnswer("the pair counts changed between two builds of one map");
    }
    return staging;
  }

  // Gathers rows, and returns a function that gives a batch's first one.
  auto gather(const Staging& staging, const kernels::DirectedPairs& pairs, const void* source,
              size_t row_bytes, char* staged) const {
    if (staging.gathered_slots > 0) {
      kernels::gather_rows({pairs, source, staged, static_cast<int>(row_bytes), identity_}, staging.slots,
                           stream_);
    }
    return [=, this, &staging](const TapBatch& batch) -> const void* {
      return batch.first_tap == identity_ ? source
                                          : staged + staging.slots.first[batch.first_tap] * row_bytes;
    };
  }

 private:
  const std::vector<int32_t>* starts_;
  int identity_;
  Batching batching_;
  size_t slot_bytes_;
  Staging capacity_;
  cudaStream_t stream_;
};

kernels::WeightLayout gemm_layout_of(const Problem& problem) {
  const kernels::Scalar scalar = scalar_of(problem.layer.dtype);
  return {kernels::aligned_pitch(scalar, source_side(problem).channels),
          kernels::aligned_pitch(scalar, target_side(problem).channels)};
}

class StagedConvPlan : public PairConvPlan {
 public:
  StagedConvPlan(PlanContext& context, Batching batching, bool products_fp32)
      : PairConvPlan(context, gemm_layout_of(context.problem())),
        products_fp32_(products_fp32),
        product_bytes_(products_fp32 ? sizeof(float) * layout_.width : row_bytes(target_.channels)),
        cublas_(&cublas_of(context.device())),
        ranks_(pair_ranks(context)),
        stager_(context, batching, row_bytes(source_.channels) + product_bytes_),
        staged_at_(reserve(stager_.capacity().gathered_slots * row_bytes(source_.channels))),
        products_at_(reserve(stager_.capacity().slot_count * product_bytes_)) {
    if (!products_fp32) traits_.numerics.tap_partials = output_element(problem_.layer.dtype);
  }

  std::optional<double> executed_flop() override {
    return 2.0 * static_cast<double>(stager_.stage().slot_count) * static_cast<double>(layout_.per_tap());
  }

 protected:
  // A batch's padding multiplies whatever the workspace held; no row reads those products.
  void convolve(const Buffers& buffers, const void* source, const kernels::Epilogue& epilogue,
                void* target) override {
    const Staging staging = stager_.stage();
    const auto rows_of = stager_.gather(staging, pairs_, source, row_bytes(source_.channels),
                                        piece<char>(buffers, staged_at_));
    char* products = piece<char>(buffers, products_at_);
    for (const TapBatch& batch : staging.batches) {
      cublas_->gemm(
          {.dtype = problem_.layer.dtype,
           .m = batch.rows,
           .n = layout_.width,
           .k = layout_.depth,
           .a = rows_of(batch),
           .b = static_cast<char*>(buffers.packed) + batch.first_tap * layout_.per_tap() * size_of(scalar_),
           .c = products + staging.slots.first[batch.first_tap] * product_bytes_,
           .c_fp32 = products_fp32_,
           .batches = batch.taps,
           .a_stride = int64_t{batch.rows} * layout_.depth,
           .b_stride = batch.tap_step * layout_.per_tap(),
           .c_stride = int64_t{batch.rows} * layout_.width});
    }
    kernels::scatter_products({scalar_, ranks_, products, products_fp32_, epilogue, target, target_.channels},
                              staging.slots, stream_);
  }

 private:
  bool products_fp32_;
  size_t product_bytes_;  // of one slot
  Cublas* cublas_;
  kernels::Table ranks_;
  TapStager stager_;
  size_t staged_at_;
  size_t products_at_;
};

// The slots are summed over here, so padding is ruled out and every tap has its own call.
class StagedGradientPlan : public PairGradientPlan {
 public:
  explicit StagedGradientPlan(PlanContext& context)
      : PairGradientPlan(context),
        lists_(pair_lists(context)),
        in_(problem_.layer.channels_in),
        out_(problem_.layer.channels_out),
        cublas_(&cublas_of(context.device())),
        stager_(context, Batching::per_tap, row_bytes(in_) + row_bytes(out_)),
        staged_features_at_(reserve(stager_.capacity().gathered_slots * row_bytes(in_))),
        staged_gradient_at_(reserve(stager_.capacity().gathered_slots * row_bytes(out_))) {}

 protected:
  void correlate(const Buffers& buffers, const void* features, const void* gradient) override {
    const Staging staging = stager_.stage();
    auto* grad_weights = buffers.get<float>(Role::grad_weights);
    const size_t per_tap = static_cast<size_t>(in_) * out_;
    const bool has_empty_tap = std::ssize(staging.batches) < lists_.taps;
    if (has_empty_tap) kernels::fill_words(grad_weights, lists_.taps * per_tap, 0, stream_);
    const auto features_of = stager_.gather(staging, {lists_, false}, features, row_bytes(in_),
                                            piece<char>(buffers, staged_features_at_));
    const auto gradient_of = stager_.gather(staging, {lists_, true}, gradient, row_bytes(out_),
                                            piece<char>(buffers, staged_gradient_at_));
    for (const TapBatch& batch : staging.batches) {
      cublas_->gemm({.dtype = problem_.layer.dtype,
                     .m = in_,
                     .n = out_,
                     .k = batch.rows,
                     .a = features_of(batch),
                     .b = gradient_of(batch),
                     .c = grad_weights + batch.first_tap * per_tap,
                     .a_transposed = true,
                     .c_fp32 = true,
                     .a_pitch = pitch(in_),
                     .b_pitch = pitch(out_)});
    }
  }

 private:
  kernels::PairLists lists_;
  int in_;
  int out_;
  Cublas* cublas_;
  TapStager stager_;
  size_t staged_features_at_;
  size_t staged_gradient_at_;
};

class GatherGemmScatter : public Variant {
 public:
  GatherGemmScatter(VariantInfo info, bool products_fp32)
      : Variant(std::move(info)), products_fp32_(products_fp32) {}

  std::vector<std::string> configs(const Problem& problem, const DeviceInfo& /*device*/) const override {
    if (problem.layer.pass == Pass::wgrad || problem.layer.window.taps() == 1) return {"per-tap"};
    return {"adjacent", "mirrored", "per-tap"};
  }

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& config) const override {
    static const std::map<std::string, Batching> kBatchings{
        {"adjacent", Batching::adjacent}, {"mirrored", Batching::mirrored}, {"per-tap", Batching::per_tap}};
    if (context.layer().pass == Pass::wgrad) return std::make_unique<StagedGradientPlan>(context);
    return std::make_unique<StagedConvPlan>(context, kBatchings.at(config), products_fp32_);
  }

 protected:
  std::optional<std::string> obstacle(const Problem& problem, const DeviceInfo& device) const override {
    if (problem.layer.window.taps() > kernels::kMostStagedTaps) {
      return text("stages at most {} taps", kernels::kMostStagedTaps);
    }
    // cuBLAS brings its own code for the device, whatever ours was compiled for.
    if (auto reason = pair_flow_obstacle(problem, device.compute_capability)) return reason;
    return why_no_cublas();
  }

 private:
  bool products_fp32_;
};

}  // namespace

void add_gather_gemm_scatter_variants(VariantList& list) {
  list.push_back(std::make_shared<GatherGemmScatter>(
      VariantInfo{"gather_gemm_scatter",
                  DeviceKind::cuda,
                  "one gather, cuBLAS GEMMs per tap or batch of taps, and one output-stationary scatter",
                  {Op::conv, Op::conv_transposed},
                  {Pass::forward, Pass::dgrad, Pass::wgrad, Pass::one_shot},
                  {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16}},
      true));
  list.push_back(std::make_shared<GatherGemmScatter>(
      VariantInfo{"gather_gemm_scatter_half",
                  DeviceKind::cuda,
                  "as gather_gemm_scatter, with each tap's products rounded to 16 bits",
                  {Op::conv, Op::conv_transposed},
                  {Pass::forward, Pass::dgrad, Pass::one_shot},
                  {Dtype::fp16, Dtype::bf16}},
      false));
}

}  // namespace lb::cuda
