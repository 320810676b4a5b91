#include <algorithm>

#include "kernels/pool/grouped.hpp"
#include "kernels/pool/local.hpp"
#include "kernels/pool/ties.cuh"

namespace latticebench::kernels {
namespace {

constexpr int kInFlight = 4;

// Calls visit(values, weight) for every step-th member from `first` to `end`. The next members are fetched
// while their predecessors' values are on the way.
template <int kWidth, class T, class Visit>
__device__ __forceinline__ void for_members(const Groups& groups, const Column<const T>& values, int first,
                                            int end, int step, const float* weights, Visit visit) {
  int next[kInFlight];
  const auto fetch_members = [&] {
#pragma unroll
    for (int turn = 0; turn < kInFlight; ++turn, first += step) {
      next[turn] = first < end ? __ldg(groups.members + first) : -1;
    }
  };
  fetch_members();
#pragma unroll 1
  while (next[0] >= 0) {
    int members[kInFlight];
    Stored<T, kWidth> loaded[kInFlight];
    float factors[kInFlight];
#pragma unroll
    for (int turn = 0; turn < kInFlight; ++turn) {
      members[turn] = next[turn];
      const int row = groups.table.taps == 1 ? members[turn] : members[turn] % groups.table.rows;
      if (members[turn] >= 0) loaded[turn] = load_stored<kWidth>(values.at(row));
      factors[turn] = members[turn] >= 0 && weights != nullptr ? __ldg(weights + members[turn]) : 1;
    }
    fetch_members();
#pragma unroll
    for (int turn = 0; turn < kInFlight; ++turn) {
      if (members[turn] >= 0) visit(widen(loaded[turn]), factors[turn]);
    }
  }
}

// A scanner's own voxel can hold thousands of points. Runs of this many members within one group are summed
// apart, so that no thread is left with them all.
constexpr int kRunMembers = 32;

struct ShortSums {
  Pool pool;
  Groups groups;
  const float* edge_weights;
  const void* values;
  void* result;
  float* run_sums;  // [members / kRunMembers, channels]

  template <class T, int kWidth>
  __device__ __forceinline__ void add_members(Floats<kWidth>& sums, int channel, int first, int end) const {
    for_members<kWidth>(groups, Column<const T>(values, pool.channels, channel), first, end, 1, edge_weights,
                        [&](const Floats<kWidth>& terms, float weight) {
#pragma unroll
                          for (int index = 0; index < kWidth; ++index)
                            sums[index] = fmaf(weight, terms[index], sums[index]);
                        });
  }
};

int most_runs(const Groups& groups) { return groups.table.taps * groups.table.rows / kRunMembers; }

template <class T, int kWidth>
__global__ void sum_runs_kernel(const ShortSums task) {
  await_previous_kernel();
  const Groups& groups = task.groups;
  const int run = grid_row(), channel = grid_channel<kWidth>();
  if (run >= groups.starts[groups.count] / kRunMembers || channel >= task.pool.channels) return;
  const int first = run * kRunMembers, end = first + kRunMembers;
  if (groups.table.entries[groups.members[first]] != groups.table.entries[groups.members[end - 1]]) return;
  Floats<kWidth> sums{};
  task.add_members<T>(sums, channel, first, end);
  store_floats(Column<float>(task.run_sums, task.pool.channels, channel).at(run), sums);
}

template <class T, int kWidth>
__global__ void short_groups_kernel(const ShortSums task) {
  await_previous_kernel();
  const Pool& pool = task.pool;
  const int group = grid_row(), channel = grid_channel<kWidth>();
  if (group >= task.groups.count || channel >= pool.channels) return;
  const int first = task.groups.starts[group], end = task.groups.starts[group + 1];
  const int first_run = first / kRunMembers + (first % kRunMembers != 0), end_run = end / kRunMembers;
  Floats<kWidth> sums{};
  int next = first;
  if (first_run < end_run) {
    task.add_members<T>(sums, channel, first, first_run * kRunMembers);
    const Column<const float> runs(task.run_sums, pool.channels, channel);
#pragma unroll 8
    for (int run = first_run; run < end_run; ++run) {
      const auto terms = widen(*reinterpret_cast<const Stored<float, kWidth>*>(runs.at(run)));
#pragma unroll
      for (int index = 0; index < kWidth; ++index) sums[index] += terms[index];
    }
    next = end_run * kRunMembers;
  }
  task.add_members<T>(sums, channel, next, end);
  if (pool.kind == PoolKind::mean && end - first > 1) sums = divided(sums, static_cast<float>(end - first));
  store_floats(Column<Result<T>>(task.result, pool.channels, channel).at(group), sums);
}

struct GlobalFold {
  Pool pool;
  Groups groups;
  int parts = 1;              // of each group
  float* partials = nullptr;  // [groups, parts, channels]
  float* shares = nullptr;    // [groups, channels]
  const void* features = nullptr;
  void* output = nullptr;
  // With these, the fold counts the features that equal the maxima and leaves `shares` in place of `output`.
  const void* maxima = nullptr;
  const void* grad_output = nullptr;

  GlobalFold(Arena& arena, const Pool& shape, const Groups& items) : pool(shape), groups(items) {
    constexpr int kLeastPartRows = 128;
    const int wanted = std::min(4 * multiprocessor_count(), groups.table.rows / kLeastPartRows);
    parts = std::max(1, wanted / std::max(groups.count, 1));
    const size_t values = static_cast<size_t>(groups.count) * pool.channels;
    partials = arena.take<float>(values * parts);
    if (pool.kind == PoolKind::max) shares = arena.take<float>(values);
  }

  __device__ bool takes_maxima() const { return pool.kind == PoolKind::max && maxima == nullptr; }
  __device__ float nothing() const { return takes_maxima() ? -INFINITY : 0; }
  __device__ float operator()(float left, float right) const {
    return takes_maxima() ? Larger{}(left, right) : left + right;
  }
};

template <class T, int kWidth>
__global__ void __launch_bounds__(kRowBlockThreads, 4) fold_parts_kernel(const GlobalFold fold) {
  await_previous_kernel();
  const int channels = fold.pool.channels;
  const int channel = grid_channel<kWidth>();
  const int group = blockIdx.x / fold.parts;
  const int group_start = fold.groups.starts[group];
  const int group_end = fold.groups.starts[group + 1];
  const int part_rows = ceil_div(group_end - group_start, fold.parts);
  const int start = group_start + blockIdx.x % fold.parts * part_rows;
  const int end = channel < channels ? min(start + part_rows, group_end) : 0;
  const auto for_rows = [&](auto visit) {
    for_members<kWidth>(fold.groups, Column<const T>(fold.features, channels, channel), start + threadIdx.y,
                        end, blockDim.y, nullptr,
                        [&](const Floats<kWidth>& values, float) { visit(values); });
  };

  auto total = filled<kWidth>(fold.nothing());
  const auto fold_rows = [&](auto combine) {
    for_rows([&](const Floats<kWidth>& values) {
#pragma unroll
      for (int index = 0; index < kWidth; ++index) total[index] = combine(total[index], values[index]);
    });
  };
  if (fold.takes_maxima()) {
    fold_rows(Larger{});
  } else if (fold.maxima == nullptr) {
    fold_rows(Add{});
  } else if (channel < channels) {
    const auto maxima = load_floats<kWidth>(Column<const T>(fold.maxima, channels, channel).at(group));
    for_rows([&](const Floats<kWidth>& values) { count_ties(total, values, maxima); });
  }
  total = fold_block_rows(total, fold);
  if (threadIdx.y == 0 && channel < channels) {
    store_floats(fold.partials + int64_t{blockIdx.x} * channels + channel, total);
  }
}

// Threads in y share a group's parts.
template <class Out>
__global__ void join_parts_kernel(const GlobalFold fold) {
  await_previous_kernel();
  const int channels = fold.pool.channels;
  const int channel = grid_channel<1>();
  const int group = blockIdx.x;
  const int parts = channel < channels ? fold.parts : 0;
  auto total = filled<1>(fold.nothing());
#pragma unroll 8
  for (int part = threadIdx.y; part < parts; part += blockDim.y) {
    total[0] = fold(total[0], fold.partials[(int64_t{group} * fold.parts + part) * channels + channel]);
  }
  total = fold_block_rows(total, fold);
  if (threadIdx.y != 0 || channel >= channels) return;

  const int64_t offset = int64_t{group} * channels + channel;
  if (fold.maxima != nullptr) {
    const auto gradient = load_floats<1>(static_cast<const Out*>(fold.grad_output) + offset);
    store_floats(fold.shares + offset, shared_among(gradient, total));
    return;
  }
  const float size = fold.groups.sizes[group];
  if (fold.pool.kind == PoolKind::mean) total = divided(total, size);
  store_floats(static_cast<Out*>(fold.output) + offset, size > 0 ? total : Floats<1>{});
}

void run_fold(const GlobalFold& fold, cudaStream_t stream) {
  constexpr int kJoinedChannels = 8;
  const int channels = fold.pool.channels;
  with_storage(fold.pool.dtype, [&](auto type) {
    using T = decltype(type);
    with_width<T>(channels, [&](auto width) {
      Grid grid = row_grid(fold.groups.table.rows, channels / width);
      grid.blocks.x = fold.groups.count * fold.parts;
      launch_early(fold_parts_kernel<T, decltype(width)::value>, grid, stream, fold);
    });
    const Grid grid{dim3(fold.groups.count, ceil_div(channels, kJoinedChannels)),
                    dim3(kJoinedChannels, kRowBlockThreads / kJoinedChannels)};
    launch_early(join_parts_kernel<Result<T>>, grid, stream, fold);
  });
}

}  // namespace

size_t short_groups_workspace(const Pool& pool, const Groups& groups) {
  return sizeof(float) * most_runs(groups) * pool.channels;
}

void pool_short_groups(const Pool& pool, const Groups& groups, const float* edge_weights, const void* values,
                       void* result, void* workspace, cudaStream_t stream) {
  const ShortSums task{pool, groups, edge_weights, values, result, static_cast<float*>(workspace)};
  with_storage(pool.dtype, [&](auto type) {
    using T = decltype(type);
    with_width<T>(pool.channels, [&](auto width) {
      constexpr int kWidth = decltype(width)::value;
      launch_early(sum_runs_kernel<T, kWidth>, row_grid(most_runs(groups), pool.channels / kWidth), stream,
                   task);
      launch_early(short_groups_kernel<T, kWidth>, row_grid(groups.count, pool.channels / kWidth), stream,
                   task);
    });
  });
}

size_t global_pool_workspace(const Pool& pool, const Groups& groups) {
  return bytes_taken<GlobalFold>(pool, groups);
}

void global_pool(const Pool& pool, const Groups& groups, const void* features, void* output, void* workspace,
                 cudaStream_t stream) {
  Arena arena(workspace);
  GlobalFold fold(arena, pool, groups);
  fold.features = features;
  fold.output = output;
  run_fold(fold, stream);
}

void global_pool_backward(const Pool& pool, const Groups& groups, const PoolGradient& gradient,
                          void* workspace, cudaStream_t stream) {
  if (groups.table.rows == 0) return;
  LocalPool spread{pool, {}, groups.table};
  spread.totals = groups.sizes;
  if (pool.kind != PoolKind::max) return gather_pool_backward(spread, gradient, kUsualWalk, nullptr, stream);
  Arena arena(workspace);
  GlobalFold fold(arena, pool, groups);
  fold.features = gradient.features;
  fold.maxima = gradient.saved_output;
  fold.grad_output = gradient.grad_output;
  run_fold(fold, stream);
  gather_tie_shares(spread, gradient, fold.shares, kUsualWalk, stream);
}

}  // namespace latticebench::kernels
