#include "kernels/choice/families.hpp"
#include "kernels/common/hardware.hpp"
#include "kernels/conv/gather_scatter/cublas.hpp"
#include "kernels/conv/gather_scatter/staging.hpp"
#include "kernels/conv/pairs/steps.hpp"
#include "kernels/map/fill.hpp"

namespace latticebench::kernels {
namespace {

// PairLists::starts on the host, where the part's build keeps them.
const std::vector<int32_t>* host_pair_starts(Call& call) {
  return call.parts.find("pair counts", pairs_key(call.task), [&] {
    const PairLists lists = pair_lists(call);
    const auto starts = std::make_shared<std::vector<int32_t>>(lists.taps + 1);
    call.parts.built_by(
        [=](Stream stream) {
          download(starts->data(), lists.starts, starts->size() * sizeof(int32_t), stream);
        },
        true);
    return starts.get();
  });
}

Table pair_ranks(Call& call, const DirectedPairs& pairs) {
  return call.parts.find("pair ranks", pairs_key(call.task).with(pairs.reversed), [&] {
    const DirectedPairs source{pair_lists(call), pairs.reversed};
    const int rows = call.task.target_rows();
    auto* ranks = call.parts.keep<int32_t>(static_cast<size_t>(rows) * pairs.lists.taps);
    call.parts.built_by([=](Stream stream) { rank_pairs(source, rows, ranks, stream); });
    return Table{ranks, rows, pairs.lists.taps};
  });
}

// The host's share of the dataflow: it lays the taps out anew for each run, from the latest counts.
class TapStager {
 public:
  TapStager(Call& call, Batching batching, size_t slot_bytes)
      : call_(&call),
        identity_(identity_tap(call.layer)),
        slots_(most_slots(call.layer.window.taps(), std::min(call.task.rows_in, call.task.rows_out),
                          call.task.most_edges, batching, slot_bytes)),
        cublas_workspace_(call.workspace.take<char>(kCublasWorkspaceBytes)) {
    const std::vector<int32_t>* starts = host_pair_starts(call);
    if (call.step == Step::plan) prepare_cublas();
    if (call.runs() || call.step == Step::count_flop)
      staging_ = stage_taps(*starts, identity_, batching, slot_bytes);
  }

  // Empty unless the call runs or counts.
  const Staging& staging() const { return staging_; }
  char* take_slots(size_t row_bytes) const { return call_->workspace.take<char>(slots_ * row_bytes); }
  void multiply(const Gemm& gemm) const { kernels::multiply(gemm, cublas_workspace_, call_->stream); }

  // Gathers rows, and returns a function that gives a batch's first one.
  auto gather(const DirectedPairs& pairs, const void* source, int channels) const {
    const size_t row_bytes = aligned_row_bytes(call_->layer.dtype, channels);
    const int64_t unstaged = identity_ < 0 ? 0 : std::min<int64_t>(call_->task.rows_out, slots_);
    char* staged = call_->workspace.take<char>((slots_ - unstaged) * row_bytes);
    if (call_->runs() && staging_.gathered_slots > 0) {
      gather_rows({pairs, source, staged, static_cast<int>(row_bytes), identity_}, staging_.slots,
                  call_->stream);
    }
    return [=, this](const TapBatch& batch) -> const void* {
      return batch.first_tap == identity_ ? source
                                          : staged + staging_.slots.first[batch.first_tap] * row_bytes;
    };
  }

 private:
  Call* call_;
  int identity_;
  int64_t slots_;
  char* cublas_workspace_;
  Staging staging_;
};

// A batch's padding multiplies whatever the workspace held; no row reads those products.
void convolve_in_stages(Call& call, Batching batching, bool products_fp32) {
  const Task& task = call.task;
  const Dtype dtype = call.layer.dtype;
  if (!products_fp32) call.traits.numerics.tap_partials = output_element(dtype);
  const WeightLayout layout{aligned_pitch(dtype, task.source_channels()),
                            aligned_pitch(dtype, task.target_channels())};
  const size_t product_bytes = layout.width * (products_fp32 ? sizeof(float) : size_of(dtype));
  const auto [pairs, weights, source, epilogue] = pair_operands(call, layout);
  const Table ranks = pair_ranks(call, pairs);
  const TapStager stager(call, batching, aligned_row_bytes(dtype, task.source_channels()) + product_bytes);
  const Staging& staging = stager.staging();
  const auto rows_of = stager.gather(pairs, source, task.source_channels());
  char* products = stager.take_slots(product_bytes);
  call.executed_flop = 2.0 * static_cast<double>(staging.slot_count) * static_cast<double>(layout.per_tap());
  if (!call.runs()) return;
  for (const TapBatch& batch : staging.batches) {
    stager.multiply({.dtype = dtype,
                     .m = batch.rows,
                     .n = layout.width,
                     .k = layout.depth,
                     .a = rows_of(batch),
                     .b = weights + batch.first_tap * layout.per_tap() * size_of(dtype),
                     .c = products + staging.slots.first[batch.first_tap] * product_bytes,
                     .c_fp32 = products_fp32,
                     .batches = batch.taps,
                     .a_stride = int64_t{batch.rows} * layout.depth,
                     .b_stride = batch.tap_step * layout.per_tap(),
                     .c_stride = int64_t{batch.rows} * layout.width});
  }
  scatter_products({dtype, ranks, products, products_fp32, epilogue, call.target(), task.target_channels()},
                   staging.slots, call.stream);
}

// The slots are summed over here, so padding is ruled out and every tap has its own call.
void correlate_in_stages(Call& call) {
  const Dtype dtype = call.layer.dtype;
  const int in = call.layer.channels_in, out = call.layer.channels_out;
  const auto [features, gradient] = gradient_operands(call);
  const PairLists lists = pair_lists(call);
  const TapStager stager(call, Batching::per_tap,
                         aligned_row_bytes(dtype, in) + aligned_row_bytes(dtype, out));
  const auto features_of = stager.gather({lists, false}, features, in);
  const auto gradient_of = stager.gather({lists, true}, gradient, out);
  find_bias_gradient(call);
  if (!call.runs()) return;
  auto* grad_weights = call.arrays.grad_weights.as<float>();
  const size_t per_tap = static_cast<size_t>(in) * out;
  const bool has_empty_tap = std::ssize(stager.staging().batches) < lists.taps;
  if (has_empty_tap) fill_words(grad_weights, lists.taps * per_tap, 0, call.stream);
  for (const TapBatch& batch : stager.staging().batches) {
    stager.multiply({.dtype = dtype,
                     .m = in,
                     .n = out,
                     .k = batch.rows,
                     .a = features_of(batch),
                     .b = gradient_of(batch),
                     .c = grad_weights + batch.first_tap * per_tap,
                     .a_transposed = true,
                     .c_fp32 = true,
                     .a_pitch = aligned_pitch(dtype, in),
                     .b_pitch = aligned_pitch(dtype, out)});
  }
}

class GatherGemmScatter final : public Family {
 public:
  GatherGemmScatter(VariantInfo info, bool products_fp32)
      : Family(std::move(info)), products_fp32_(products_fp32) {}

  const char* obstacle(const Task& task) const override {
    static_assert(kMostStagedTaps == 729);
    if (task.layer.window.taps() > kMostStagedTaps) return "stages at most 729 taps";
    // cuBLAS brings its own code for the device, whatever ours was compiled for.
    if (const char* reason = pair_flow_obstacle(task, task.hardware.compute_capability)) return reason;
    return has_cublas() ? nullptr : kNoCublas;
  }

  void offer(const Task& task, const Offers& offers) const override {
    if (task.layer.pass != Pass::wgrad && task.layer.window.taps() > 1) {
      offers.add(Setting{"adjacent", static_cast<int>(Batching::adjacent)});
      offers.add(Setting{"mirrored", static_cast<int>(Batching::mirrored)});
    }
    offers.add(Setting{"per-tap", static_cast<int>(Batching::per_tap)});
  }

  void execute(Call& call) const override {
    if (call.layer.pass == Pass::wgrad) return correlate_in_stages(call);
    convolve_in_stages(call, static_cast<Batching>(call.config.as<Setting>().value), products_fp32_);
  }

 private:
  bool products_fp32_;
};

}  // namespace

void add_gather_gemm_scatter(Families& families) {
  families.push_back(std::make_unique<GatherGemmScatter>(
      VariantInfo{"gather_gemm_scatter", DeviceKind::cuda,
                  "one gather, cuBLAS GEMMs per tap or batch of taps, and one output-stationary scatter",
                  convolutions(), every_pass(), all_but_fp8()},
      true));
  families.push_back(std::make_unique<GatherGemmScatter>(
      VariantInfo{"gather_gemm_scatter_half",
                  DeviceKind::cuda,
                  "as gather_gemm_scatter, with each tap's products rounded to 16 bits",
                  convolutions(),
                  all_but_wgrad(),
                  {Dtype::fp16, Dtype::bf16}},
      false));
}

}  // namespace latticebench::kernels
