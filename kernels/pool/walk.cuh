#pragma once

#include "kernels/common/channels.cuh"
#include "kernels/map/layouts.hpp"
#include "kernels/pool/walk.hpp"

// Folds each row's edges, in tap order, for operators that keep channels apart. A Reducer has
//   Reducer(arguments, row, channel)   for one pack of one row,
//   Loaded load(source, tap)           which only starts loads, so that several edges are in flight,
//   void add(Loaded), void finish(int edges).
namespace latticebench::kernels {

// As many as leave registers for four blocks on a multiprocessor.
template <class Reducer>
constexpr int kEdgesInFlight = sizeof(typename Reducer::Loaded) <= 32 ? 4 : 2;

template <class Reducer, int kWidth, class Arguments>
__global__ void __launch_bounds__(kRowBlockThreads, 4)
    walk_table_kernel(const Table table, const Arguments arguments) {
  constexpr int kInFlight =
      kWidth > 1 && sizeof(typename Reducer::Loaded) <= 16 ? 8 : kEdgesInFlight<Reducer>;
  const int row = grid_row();
  const int channel = grid_channel<kWidth>();
  if (row >= table.rows || channel >= arguments.channels) return;
  Reducer reducer(arguments, row, channel);
  const int32_t* entry = table.entries + row;
  int edges = 0;
#pragma unroll 1
  for (int first_tap = 0; first_tap < table.taps; first_tap += kInFlight) {
    int sources[kInFlight];
    typename Reducer::Loaded loaded[kInFlight];
#pragma unroll
    for (int step = 0; step < kInFlight; ++step, entry += table.rows) {
      sources[step] = first_tap + step < table.taps ? __ldg(entry) : -1;
    }
#pragma unroll
    for (int step = 0; step < kInFlight; ++step) {
      if (sources[step] >= 0) loaded[step] = reducer.load(sources[step], first_tap + step);
    }
#pragma unroll
    for (int step = 0; step < kInFlight; ++step) {
      if (sources[step] >= 0) {
        reducer.add(loaded[step]);
        ++edges;
      }
    }
  }
  reducer.finish(edges);
}

// The lists of 32 rows are interleaved: a warp writes them without bank conflicts, and they are read at
// constant offsets. A row's first word has a bit for each tap present, from the top; its source rows follow.
constexpr int kListPitch = 32;

__device__ __forceinline__ int* list_of(int* lists, int taps, unsigned row) {
  return lists + row / kListPitch * kListPitch * taps + row;
}

__device__ __forceinline__ void list_row_edges(const Table& table, int row, int* list) {
  constexpr int kInFlight = 14;
  const int32_t* entry = table.entries + row;
  int* last = list;
  uint32_t mask = 0;
#pragma unroll 1
  for (int first_tap = 0; first_tap < table.taps; first_tap += kInFlight) {
    int sources[kInFlight];
#pragma unroll
    for (int step = 0; step < kInFlight; ++step, entry += table.rows) {
      // Each entry is read once, so it should not push features out of the caches.
      sources[step] = first_tap + step < table.taps ? __ldcs(entry) : -1;
    }
#pragma unroll
    for (int step = 0; step < kInFlight; ++step) {
      if (sources[step] >= 0) {
        last += kListPitch;
        *last = sources[step];
        mask |= 0x80000000U >> (first_tap + step);
      }
    }
  }
  *list = static_cast<int>(mask);
}

// Adds the next min(count, kMost) edges of a list.
template <int kMost, class Reducer>
__device__ __forceinline__ void add_listed(Reducer& reducer, const int* sources, uint32_t& mask, int count) {
  typename Reducer::Loaded loaded[kMost];
#pragma unroll
  for (int step = 0; step < kMost; ++step) {
    const int tap = __clz(static_cast<int>(mask)) & 31;
    mask &= 0x7FFFFFFFU >> tap;
    if (step < count) loaded[step] = reducer.load(sources[step * kListPitch], tap);
  }
#pragma unroll
  for (int step = 0; step < kMost; ++step) {
    if (step < count) reducer.add(loaded[step]);
  }
}

template <class Reducer, int kWidth, class Arguments>
__global__ void __launch_bounds__(kRowBlockThreads, 4)
    walk_lists_kernel(const Table table, const Arguments arguments, int listed_rows) {
  constexpr int kInFlight = kEdgesInFlight<Reducer>;
  extern __shared__ int lists[];
  const int first_row = blockIdx.x * listed_rows;
  const int rows = min(listed_rows, table.rows - first_row);
  for (int row = threadIdx.y * blockDim.x + threadIdx.x; row < rows; row += blockDim.x * blockDim.y) {
    list_row_edges(table, first_row + row, list_of(lists, table.taps, row));
  }
  __syncthreads();

  const int channel = grid_channel<kWidth>();
  if (channel >= arguments.channels) return;
#pragma unroll 1
  for (int row = threadIdx.y; row < rows; row += blockDim.y) {
    Reducer reducer(arguments, first_row + row, channel);
    const int* list = list_of(lists, table.taps, row);
    auto mask = static_cast<uint32_t>(*list);
    const int edges = __popc(mask);
    list += kListPitch;
#pragma unroll 1
    for (int left = edges; left > 0; left -= kInFlight, list += kInFlight * kListPitch) {
      add_listed<kInFlight>(reducer, list, mask, left);
    }
    reducer.finish(edges);
  }
}

template <template <class, int> class Reducer, class T, class Arguments>
void walk_rows(const Table& table, const Arguments& arguments, Walk walk, cudaStream_t stream) {
  constexpr int kWide = kPackWidth<T>;
  if (walk.listed_rows > 0 && Walk::can_list(table.taps, arguments.channels, sizeof(Result<T>))) {
    Grid grid = row_grid(table.rows, arguments.channels / kWide);
    grid.blocks.x = ceil_div(table.rows, walk.listed_rows);
    grid.shared_bytes = sizeof(int) * (1 + table.taps) * walk.listed_rows;
    launch(walk_lists_kernel<Reducer<T, kWide>, kWide, Arguments>, grid, stream, table, arguments,
           walk.listed_rows);
    return;
  }
  with_width<T>(arguments.channels, [&](auto width) {
    constexpr int kWidth = decltype(width)::value;
    launch(walk_table_kernel<Reducer<T, kWidth>, kWidth, Arguments>,
           row_grid(table.rows, arguments.channels / kWidth), stream, table, arguments);
  });
}

}  // namespace latticebench::kernels
