// Pools, voxelize and devoxelize. Each row of a result reduces the rows that it is linked to, so no two
// threads write the same place and the order of every sum is fixed.
#include <cmath>

#include "kernels/choice/families.hpp"
#include "kernels/cpu/floats.hpp"
#include "kernels/cpu/links.hpp"
#include "kernels/cpu/simd.hpp"
#include "kernels/cpu/threads.hpp"
#include "kernels/pool/pool.hpp"

namespace latticebench::kernels::cpu {
namespace {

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
      slice.values[c] = terms[c] > slice.values[c] || std::isnan(terms[c]) ? terms[c] : slice.values[c];
  }
}

// Over the linked rows whose `theirs` equals this row's `own`, sums `terms`, or counts if there are none.
// A NaN equals the maximum that it makes.
void add_where_equal(const Slice& slice, std::span<const Link> links, const float* own, const float* theirs,
                     const float* terms) {
  std::ranges::fill(slice.span(), 0.0F);
  own += slice.start_in(slice.row);
  for (const Link link : links) {
    const int64_t start = slice.start_in(link.row);
    for (int c = 0; c < slice.count; ++c) {
      const float term = terms == nullptr ? 1 : terms[start + c];
      const float other = theirs[start + c];
      slice.values[c] += other == own[c] || (std::isnan(other) && std::isnan(own[c])) ? term : 0;
    }
  }
}

// Stores what compute(slice) leaves in each slice of a [rows, channels] array.
template <class Compute>
void fill_rows(const Call& call, int64_t rows, Element element, void* target, const Compute& compute) {
  if (!call.runs()) return;
  const int channels = call.layer.channels_in;
  const int64_t slices = ceil_div(channels, kSliceChannels);
  const int64_t block_rows = std::clamp<int64_t>(rows / 64, 1, 256);
  const int64_t tasks = ceil_div(rows, block_rows) * slices;
  const int workers =
      workers_for(call.task.hardware.processors, tasks, static_cast<double>(call.task.edges) * channels);
  for_each_task(tasks, workers, [&](int64_t task, int /*worker*/) {
    with_simd(widest_simd(), [&](auto /*width*/) {
      alignas(64) std::array<float, kSliceChannels> values;
      const int first_channel = static_cast<int>(task % slices) * kSliceChannels;
      Slice slice{task / slices * block_rows, first_channel,
                  std::min(kSliceChannels, channels - first_channel), channels, values.data()};
      for (const int64_t end = std::min(slice.row + block_rows, rows); slice.row < end; ++slice.row) {
        compute(slice);
        write_floats(element, target, slice.start_in(slice.row), slice.span());
      }
    });
  });
}

const float* widened_rows(Call& call, Array array, int64_t rows) {
  return widened(call, array, input_element(call.layer.dtype), rows * call.layer.channels_in);
}

void reduce(Call& call, PoolKind kind) {
  const Links inputs = links_of(call, Direction::gather);
  const float* features = widened_rows(call, call.arrays.features, call.task.rows_in);
  fill_rows(call, call.task.rows_out, output_element(call.layer.dtype), call.target(),
            [&](const Slice& slice) {
              const std::span<const Link> links = inputs.of_row(slice.row);
              if (kind == PoolKind::max) return take_maxima(slice, links, features);
              add_linked(slice, links, features);
              if (kind == PoolKind::mean) divide_by_weights(slice, links);
            });
}

// First each output's gradient becomes the share of one unit of weight, or of one tied maximum; then each
// input sums its shares.
void reduce_backward(Call& call, PoolKind kind) {
  const Task& task = call.task;
  const Links outputs = links_of(call, Direction::reversed);
  const float* gradient = widened_rows(call, call.arrays.grad_output, task.rows_out);
  const float* features =
      kind == PoolKind::max ? widened_rows(call, call.arrays.features, task.rows_in) : nullptr;
  const float* maxima =
      kind == PoolKind::max ? widened_rows(call, call.arrays.saved_output, task.rows_out) : nullptr;
  if (kind != PoolKind::sum) {
    const Links inputs = links_of(call, Direction::gather);
    auto* shares = call.workspace.take<float>(static_cast<size_t>(task.rows_out) * call.layer.channels_in);
    fill_rows(call, task.rows_out, Element::f32, shares, [&](const Slice& slice) {
      const std::span<const Link> links = inputs.of_row(slice.row);
      const float* whole = gradient + slice.start_in(slice.row);
      if (kind == PoolKind::mean) {
        std::copy_n(whole, slice.count, slice.values);
        return divide_by_weights(slice, links);
      }
      add_where_equal(slice, links, maxima, features, nullptr);
      for (int c = 0; c < slice.count; ++c) slice.values[c] = whole[c] / std::max(slice.values[c], 1.0F);
    });
    gradient = shares;
  }
  fill_rows(call, task.rows_in, output_element(call.layer.dtype), call.target(), [&](const Slice& slice) {
    const std::span<const Link> links = outputs.of_row(slice.row);
    kind == PoolKind::max ? add_where_equal(slice, links, features, maxima, gradient)
                          : add_linked(slice, links, gradient);
  });
}

class Reduction final : public Family {
 public:
  using Family::Family;

  void execute(Call& call) const override {
    (call.layer.is_backward() ? reduce_backward : reduce)(call, pool_kind_of(call.layer));
  }
};

}  // namespace

void add_reductions(Families& families) {
  const auto add = [&](const char* name, const char* summary, const std::vector<Op>& ops) {
    families.push_back(std::make_unique<Reduction>(
        VariantInfo{name, DeviceKind::cpu, summary, ops, all_but_wgrad(), every_dtype()}));
  };
  add("cpu_pool", "each row reduces its list of neighbours", local_pools());
  add("cpu_global_pool", "each batch item reduces its list of rows", global_pools());
  add("cpu_voxel", "each voxel reduces its points, and each point its voxels", voxel_operators());
}

}  // namespace latticebench::kernels::cpu
