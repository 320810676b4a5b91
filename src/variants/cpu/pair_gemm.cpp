#include "variants/cpu/pair_gemm.hpp"

#include "variants/cpu/products.hpp"

namespace lb::cpu {
namespace {

// Enough tasks to even out taps of unlike size, unless they would be too short to pay for their sums.
int64_t parts_per_tap(const Problem& problem) {
  constexpr int64_t kTasks = 100;
  constexpr int64_t kLeastPairs = 2048;
  const int taps = problem.layer.window.taps();
  return std::clamp<int64_t>(problem.edges / taps / kLeastPairs, 1, divide_up(kTasks, taps));
}

}  // namespace

PairGemm::PairGemm(PlanContext& context, PlanTraits& traits, int block_pairs)
    : shape_(context.layer(), false),
      lists_(pair_lists(context)),
      taps_(context.layer().window.taps()),
      block_pairs_(block_pairs),
      parts_(parts_per_tap(context.problem())),
      workers_(workers_for(context.device().info().processors, parts_ * taps_,
                           useful_flop(context.problem()) / 8)),
      partial_sums_(traits.workspace_bytes, parts_ * taps_ * shape_.tap_size()),
      features_(traits.workspace_bytes, block_pairs_ * gathered_pitch(), workers_),
      gradient_(traits.workspace_bytes, block_pairs_ * shape_.panels.padded_columns(), workers_),
      rows_(traits.workspace_bytes, shape_.depth, workers_) {}

void PairGemm::add_block(std::span<const Pair> pairs, Sources sources, float* sums, void* workspace,
                         int worker) const {
  const int64_t in = shape_.source_channels;
  const int64_t out = shape_.groups * shape_.columns;
  if (shape_.elementwise) {
    with_simd(widest_simd(), [&](auto /*width*/) {
      for (const Pair pair : pairs) {
        const float* features = sources.features + pair.input * in;
        const float* gradient = sources.gradient + pair.output * out;
        for (int64_t c = 0; c < out; ++c) sums[c] += features[c] * gradient[c];
      }
    });
    return;
  }
  float* features = features_.in(workspace, worker);
  float* gradient = gradient_.in(workspace, worker);
  const std::span<RowProduct> rows(rows_.in(workspace, worker), shape_.depth);
  const int64_t count = std::ssize(pairs);
  const int64_t pitch = gathered_pitch();
  for (int64_t group = 0; group < shape_.groups; ++group) {
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(sources.features + pairs[i].input * in + group * shape_.depth, shape_.depth,
                  features + i * pitch);
      shape_.panels.pack_row(sources.gradient + pairs[i].output * out + group * shape_.columns, i, count,
                             gradient);
    }
    for (int64_t c = 0; c < shape_.depth; ++c) {
      rows[c] = {features + c, sums + (group * shape_.depth + c) * shape_.panels.padded_columns()};
    }
    multiply(shape_.panels, rows, pitch, gradient, count);
  }
}

void PairGemm::add_parts(const float* parts, float* grad_weights) const {
  const int64_t rows = taps_ * shape_.groups * shape_.depth;
  for_each_item(rows, parts_ * shape_.columns, [&](int64_t row) {
    float* total = grad_weights + row * shape_.columns;
    std::fill_n(total, shape_.columns, 0.0F);
    for (int64_t part = 0; part < parts_; ++part) {
      const float* terms = parts + (part * rows + row) * shape_.panels.padded_columns();
      for (int n = 0; n < shape_.columns; ++n) total[n] += terms[n];
    }
  });
}

void PairGemm::run(const float* features, const float* gradient, const Buffers& buffers) const {
  float* parts = partial_sums_.in(buffers.workspace);
  for_each_task(parts_ * taps_, workers_, [&](int64_t task, int worker) {
    const std::span<const Pair> pairs = lists_.of_tap(static_cast<int>(task % taps_));
    const int64_t part = task / taps_;
    const int64_t end = std::ssize(pairs) * (part + 1) / parts_;
    float* sums = parts + task * shape_.tap_size();
    std::fill_n(sums, shape_.tap_size(), 0.0F);
    for (int64_t first = std::ssize(pairs) * part / parts_; first < end; first += block_pairs_) {
      add_block(pairs.subspan(first, std::min(block_pairs_, end - first)), {features, gradient}, sums,
                buffers.workspace, worker);
    }
  });
  add_parts(parts, buffers.get<float>(Role::grad_weights));
}

}  // namespace lb::cpu
