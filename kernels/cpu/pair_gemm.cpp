#include "kernels/cpu/pair_gemm.hpp"

#include "kernels/cpu/conv_operands.hpp"

namespace latticebench::kernels::cpu {
namespace {

// Enough tasks to even out taps of unlike size, unless they would be too short to pay for their sums.
int64_t parts_per_tap(const Task& task) {
  constexpr int64_t kTasks = 100;
  constexpr int64_t kLeastPairs = 2048;
  const int taps = task.layer.window.taps();
  return std::clamp<int64_t>(task.edges / taps / kLeastPairs, 1, ceil_div<int64_t>(kTasks, taps));
}

}  // namespace

PairGemm::PairGemm(Call& call, int block_pairs)
    : shape_(call.layer, false),
      lists_(pair_lists(call)),
      taps_(call.layer.window.taps()),
      block_pairs_(block_pairs),
      parts_(parts_per_tap(call.task)),
      workers_(workers_for(call.task.hardware.processors, parts_ * taps_, product_work(call.task))),
      partial_sums_(call.workspace.take<float>(parts_ * taps_ * shape_.tap_size())),
      features_(call.workspace, block_pairs_ * gathered_pitch(), workers_),
      gradient_(call.workspace, block_pairs_ * shape_.panels.padded_columns(), workers_),
      rows_(call.workspace, shape_.depth, workers_) {}

void PairGemm::add_block(std::span<const int2> pairs, Sources sources, float* sums, int worker) const {
  const int64_t in = shape_.source_channels;
  const int64_t out = shape_.groups * shape_.columns;
  if (shape_.elementwise) {
    with_simd(widest_simd(), [&](auto /*width*/) {
      for (const int2 pair : pairs) {
        const float* features = sources.features + pair.x * in;
        const float* gradient = sources.gradient + pair.y * out;
        for (int64_t c = 0; c < out; ++c) sums[c] += features[c] * gradient[c];
      }
    });
    return;
  }
  float* features = features_.of(worker);
  float* gradient = gradient_.of(worker);
  const std::span<RowProduct> rows(rows_.of(worker), shape_.depth);
  const int64_t count = std::ssize(pairs);
  const int64_t pitch = gathered_pitch();
  for (int64_t group = 0; group < shape_.groups; ++group) {
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(sources.features + pairs[i].x * in + group * shape_.depth, shape_.depth,
                  features + i * pitch);
      shape_.panels.pack_row(sources.gradient + pairs[i].y * out + group * shape_.columns, i, count,
                             gradient);
    }
    for (int64_t c = 0; c < shape_.depth; ++c) {
      rows[c] = {features + c, sums + (group * shape_.depth + c) * shape_.panels.padded_columns()};
    }
    multiply(shape_.panels, rows, pitch, gradient, count);
  }
}

void PairGemm::add_parts(float* grad_weights) const {
  const int64_t rows = taps_ * shape_.groups * shape_.depth;
  for_each_item(rows, parts_ * shape_.columns, [&](int64_t row) {
    float* total = grad_weights + row * shape_.columns;
    std::fill_n(total, shape_.columns, 0.0F);
    for (int64_t part = 0; part < parts_; ++part) {
      const float* terms = partial_sums_ + (part * rows + row) * shape_.panels.padded_columns();
      for (int n = 0; n < shape_.columns; ++n) total[n] += terms[n];
    }
  });
}

void PairGemm::run(const float* features, const float* gradient, float* grad_weights) const {
  for_each_task(parts_ * taps_, workers_, [&](int64_t task, int worker) {
    const std::span<const int2> pairs = pairs_of_tap(lists_, task % taps_);
    const int64_t part = task / taps_;
    const int64_t end = std::ssize(pairs) * (part + 1) / parts_;
    float* sums = partial_sums_ + task * shape_.tap_size();
    std::fill_n(sums, shape_.tap_size(), 0.0F);
    for (int64_t first = std::ssize(pairs) * part / parts_; first < end; first += block_pairs_) {
      add_block(pairs.subspan(first, std::min(block_pairs_, end - first)), {features, gradient}, sums,
                worker);
    }
  });
  add_parts(grad_weights);
}

}  // namespace latticebench::kernels::cpu
