#include <cub/device/device_radix_sort.cuh>

#include "kernels/common/launch.cuh"
#include "kernels/pool/groups.hpp"

namespace latticebench::kernels {
namespace {

struct GroupSort {
  int entries;
  // One more value than there are groups must fit, so that the low bits of an absent edge's -1 sort last.
  int key_bits = 1;
  uint32_t* sorted_keys;
  int32_t* positions;
  size_t library_bytes = 0;
  char* library = nullptr;

  GroupSort(Arena& arena, const Table& table, int groups)
      : entries(table.taps * table.rows),
        sorted_keys(arena.take<uint32_t>(entries)),
        positions(arena.take<int32_t>(entries)) {
    while (groups >> key_bits != 0) ++key_bits;
    run(table, nullptr, nullptr);  // with no memory, it only measures
    library = arena.take<char>(library_bytes);
  }

  void run(const Table& table, int32_t* members, cudaStream_t stream) {
    if (entries == 0) return;
    check(cub::DeviceRadixSort::SortPairs(library, library_bytes,
                                          reinterpret_cast<const uint32_t*>(table.entries), sorted_keys,
                                          positions, members, entries, 0, key_bits, stream),
          "sorting edges into groups");
  }
};

__global__ void count_up_kernel(int32_t* positions, int count) {
  const int64_t item = thread_item();
  if (item < count) positions[item] = static_cast<int32_t>(item);
}

__device__ __forceinline__ int keys_below(const uint32_t* keys, int count, uint32_t limit) {
  return partition_point(0, count, [&](int at) { return keys[at] < limit; });
}

__global__ void find_starts_kernel(Groups groups, const uint32_t* sorted_keys, int entries) {
  const auto group = static_cast<int>(thread_item());
  if (group > groups.count) return;
  const int start = keys_below(sorted_keys, entries, group);
  groups.starts[group] = start;
  if (group == groups.count) return;
  groups.sizes[group] = static_cast<float>(keys_below(sorted_keys, entries, group + 1) - start);
}

__global__ void list_batches_kernel(RowSet rows, int batches, int32_t* entries) {
  const int64_t row = thread_item();
  if (row >= rows.count) return;
  const int batch = rows.coords[row].x;
  entries[row] = batch >= 0 && batch < batches ? batch : -1;
}

}  // namespace

size_t group_scratch_bytes(const Table& table, int count) { return bytes_taken<GroupSort>(table, count); }

void build_groups(const Groups& groups, void* scratch, cudaStream_t stream) {
  Arena arena(scratch);
  GroupSort sort(arena, groups.table, groups.count);
  launch(count_up_kernel, grid_for(sort.entries), stream, sort.positions, sort.entries);
  sort.run(groups.table, groups.members, stream);
  launch(find_starts_kernel, grid_for(groups.count + 1), stream, groups, sort.sorted_keys, sort.entries);
}

void list_batches(const RowSet& rows, int batches, int32_t* entries, cudaStream_t stream) {
  launch(list_batches_kernel, grid_for(rows.count), stream, rows, batches, entries);
}

}  // namespace latticebench::kernels
