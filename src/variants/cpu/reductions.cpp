// Pools, voxelize and devoxelize. Each row of a result reduces the rows that it is linked to, so no two
// threads write the same place and the order of every sum is fixed.
#include "device/cpu/simd.hpp"
#include "variants/cpu/families.hpp"
#include "variants/cpu/floats.hpp"
#include "variants/cpu/links.hpp"

namespace lb::cpu {
namespace {

enum class Reduction { sum, mean, max };

Reduction reduction_of(const Layer& layer) {
  if (layer.takes_maxima()) return Reduction::max;
  const bool sums = layer.op == Op::sum_pool || layer.op == Op::global_sum_pool ||
                    layer.op == Op::devoxelize || (layer.op == Op::voxelize && layer.reduce == Reduce::sum);
  return sums ? Reduction::sum : Reduction::mean;
}

// Some channels of one row. A task's sums fit in the first-level cache, and a global pool's few rows still
// make several tasks.
constexpr int kSliceChannels = 64;

struct Slice {
  int64_t row;
  int first_channel;
  int count;
  int channels;
  float* values;

  // Where the same channels of any row begin.
  int64_t start_in(int64_t other_row) const { return other_row * channels + first_channel; }
  std::span<float> span() const { return {values, values + count}; }
};

void add_few(const Slice& slice, std::span<const Link> links, const float* source) {
  std::ranges::fill(slice.span(), 0.0F);
  for (const Link link : links) {
    const float* terms = source + slice.start_in(link.row);
    for (int c = 0; c < slice.count; ++c) slice.values[c] += link.weight * terms[c];
  }
}

// Adds in blocks: one fp32 total of thousands of like terms drifts, and from 2^24 of them stops growing.
void add_linked(const Slice& slice, std::span<const Link> links, const float* source) {
  constexpr size_t kFew = 128;
  if (links.size() <= kFew) return add_few(slice, links, source);
  std::array<double, kSliceChannels> totals{};
  for (size_t first = 0; first < links.size(); first += kFew) {
    add_few(slice, links.subspan(first, std::min(kFew, links.size() - first)), source);
    for (int c = 0; c < slice.count; ++c) totals[c] += slice.values[c];
  }
  for (int c = 0; c < slice.count; ++c) slice.values[c] = static_cast<float>(totals[c]);
}

void divide_by_weights(const Slice& slice, std::span<const Link> links) {
  if (links.empty()) return;
  double total = 0;
  for (const Link link : links) total += link.weight;
  for (float& value : slice.span()) value /= static_cast<float>(total);
}

void take_maxima(const Slice& slice, std::span<const Link> links, const float* source) {
  if (links.empty()) return std::fill(slice.values, slice.values + slice.count, 0.0F);
  std::copy_n(source + slice.start_in(links.front().row), slice.count, slice.values);
  for (const Link link : links.subspan(1)) {
    const float* terms = source + slice.start_in(link.row);
    for (int c = 0; c < slice.count; ++c)
      slice.values[c] = terms[c] > slice.values[c] ? terms[c] : slice.values[c];
  }
}

// Over the linked rows whose `theirs` equals this row's `own`, sums `terms`, or counts if there are none.
void add_where_equal(const Slice& slice, std::span<const Link> links, const float* own, const float* theirs,
                     const float* terms) {
  std::ranges::fill(slice.span(), 0.0F);
  own += slice.start_in(slice.row);
  for (const Link link : links) {
    const int64_t start = slice.start_in(link.row);
    for (int c = 0; c < slice.count; ++c) {
      const float term = terms == nullptr ? 1 : terms[start + c];
      slice.values[c] += theirs[start + c] == own[c] ? term : 0;
    }
  }
}

class ReductionPlan : public Plan {
 protected:
  explicit ReductionPlan(PlanContext& context)
      : problem_(context.problem()),
        reduction_(reduction_of(problem_.layer)),
        stored_(input_element(problem_.layer.dtype)),
        result_(output_element(problem_.layer.dtype)),
        channels_(problem_.layer.channels_in),
        threads_(context.device().info().processors) {}

  // Stores what compute(slice) leaves in each slice of a [rows, channels] array.
  template <class Compute>
  void fill_rows(int64_t rows, Element element, void* target, const Compute& compute) const {
    const int64_t slices = divide_up(channels_, kSliceChannels);
    const int64_t block_rows = std::clamp<int64_t>(rows / 64, 1, 256);
    const int64_t tasks = divide_up(rows, block_rows) * slices;
    const int workers = workers_for(threads_, tasks, static_cast<double>(problem_.edges) * channels_);
    for_each_task(tasks, workers, [&](int64_t task, int /*worker*/) {
      with_simd(widest_simd(), [&](auto /*width*/) {
        alignas(64) std::array<float, kSliceChannels> values;
        const int first_channel = static_cast<int>(task % slices) * kSliceChannels;
        Slice slice{task / slices * block_rows, first_channel,
                    std::min(kSliceChannels, channels_ - first_channel), channels_, values.data()};
        for (const int64_t end = std::min(slice.row + block_rows, rows); slice.row < end; ++slice.row) {
          compute(slice);
          write_floats(element, target, slice.start_in(slice.row), slice.span());
        }
      });
    });
  }

  Problem problem_;
  Reduction reduction_;
  Element stored_, result_;
  int channels_;
  int threads_;
};

class ForwardReduction : public ReductionPlan {
 public:
  explicit ForwardReduction(PlanContext& context)
      : ReductionPlan(context),
        inputs_(links_of(context, Direction::gather)),
        features_(traits_.workspace_bytes, stored_, problem_.rows_in() * channels_) {}

  void launch(const Buffers& buffers) override {
    const float* features = features_.widen(buffers.get(Role::features), buffers.workspace);
    fill_rows(problem_.rows_out(), result_, buffers.get(Role::output), [&](const Slice& slice) {
      const std::span<const Link> links = inputs_.of_row(slice.row);
      if (reduction_ == Reduction::max) return take_maxima(slice, links, features);
      add_linked(slice, links, features);
      if (reduction_ == Reduction::mean) divide_by_weights(slice, links);
    });
  }

 private:
  Links inputs_;
  Widener features_;
};

// First each output's gradient becomes the share of one unit of weight, or of one tied maximum; then each
// input sums its shares.
class BackwardReduction : public ReductionPlan {
 public:
  explicit BackwardReduction(PlanContext& context)
      : ReductionPlan(context), outputs_(links_of(context, Direction::reversed)) {
    const int64_t output_values = problem_.rows_out() * channels_;
    gradient_ = {traits_.workspace_bytes, stored_, output_values};
    if (reduction_ == Reduction::sum) return;
    inputs_ = links_of(context, Direction::gather);
    shares_ = {traits_.workspace_bytes, output_values};
    if (reduction_ != Reduction::max) return;
    features_ = {traits_.workspace_bytes, stored_, problem_.rows_in() * channels_};
    maxima_ = {traits_.workspace_bytes, result_, output_values};
  }

  void launch(const Buffers& buffers) override {
    const float* features = features_.widen(buffers.get(Role::features), buffers.workspace);
    const float* maxima = maxima_.widen(buffers.get(Role::saved_output), buffers.workspace);
    const float* shares = gradient_.widen(buffers.get(Role::grad_output), buffers.workspace);
    if (reduction_ != Reduction::sum)
      shares = share_out(shares, features, maxima, shares_.in(buffers.workspace));
    fill_rows(problem_.rows_in(), result_, buffers.get(Role::grad_features), [&](const Slice& slice) {
      const std::span<const Link> links = outputs_.of_row(slice.row);
      reduction_ == Reduction::max ? add_where_equal(slice, links, features, maxima, shares)
                                   : add_linked(slice, links, shares);
    });
  }

 private:
  const float* share_out(const float* gradient, const float* features, const float* maxima,
                         float* shares) const {
    fill_rows(problem_.rows_out(), Element::f32, shares, [&](const Slice& slice) {
      const std::span<const Link> links = inputs_.of_row(slice.row);
      const float* whole = gradient + slice.start_in(slice.row);
      if (reduction_ == Reduction::mean) {
        std::copy_n(whole, slice.count, slice.values);
        return divide_by_weights(slice, links);
      }
      add_where_equal(slice, links, maxima, features, nullptr);
      for (int c = 0; c < slice.count; ++c) slice.values[c] = whole[c] / std::max(slice.values[c], 1.0F);
    });
    return shares;
  }

  Links outputs_, inputs_;
  Widener gradient_, features_, maxima_;
  Region<float> shares_;
};

class ReductionVariant : public Variant {
 public:
  ReductionVariant(std::string name, std::string summary, std::vector<Op> ops)
      : Variant({std::move(name),
                 DeviceKind::cpu,
                 std::move(summary),
                 std::move(ops),
                 {Pass::forward, Pass::dgrad, Pass::one_shot},
                 every_dtype()}) {}

  std::unique_ptr<Plan> plan(PlanContext& context, const std::string& /*config*/) const override {
    if (context.layer().is_backward()) return std::make_unique<BackwardReduction>(context);
    return std::make_unique<ForwardReduction>(context);
  }
};

}  // namespace

void add_reductions(VariantList& list) {
  const auto add = [&](const char* name, const char* summary, std::vector<Op> ops) {
    list.push_back(std::make_shared<ReductionVariant>(name, summary, std::move(ops)));
  };
  add("cpu_pool", "each row reduces its list of neighbours",
      {Op::sum_pool, Op::max_pool, Op::avg_pool, Op::pool_transposed, Op::trilinear_upsample});
  add("cpu_global_pool", "each batch item reduces its list of rows",
      {Op::global_sum_pool, Op::global_avg_pool, Op::global_max_pool});
  add("cpu_voxel", "each voxel reduces its points, and each point its voxels",
      {Op::voxelize, Op::devoxelize});
}

}  // namespace lb::cpu
