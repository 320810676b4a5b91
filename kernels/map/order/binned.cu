#include "kernels/map/order/binned.hpp"

#include <algorithm>

#include "kernels/map/brick_search.cuh"
#include "kernels/map/order/mask_key.cuh"
#include "kernels/map/tile_writer.cuh"

namespace latticebench::kernels {
namespace {

// A row's sources are listed without gaps, a sector of memory at a time. Two lanes move one sector.
constexpr int kSectorSources = 8;
constexpr int kMostSectors = kMostBinnedTaps / kSectorSources;
using WarpLists = int[kMostBinnedTaps][32];
static_assert(sizeof(WarpLists) <= kSearchBytesPerWarp);

// A block scans a group of bins, and then any block the groups' totals.
constexpr int kGroupBits = 9;
constexpr int kBinThreads = 1 << kGroupBits;
constexpr int kThreadRows = 2;
constexpr int kBlockRows = kThreadRows * kBinThreads;
static_assert(kOrderBlock % kBlockRows == 0, "a block lies within one chunk");

struct Binning {
  int rows, splits, taps_per_split, chunk_rows, chunks;
  int key_bits = kGroupBits, mantissa_bits;
  int4* lists;             // [sectors, rows, 2]
  uint32_t* masks;         // [rows]
  unsigned* bins;          // [splits, chunks, keys]: counts, and then their starts within their group
  unsigned* group_totals;  // [splits, chunks, groups]
  uint2* tickets;          // [splits, rows] of (key, place in its bin)
  uint2* order;            // [splits, rows] of (row, mask)

  Binning(Arena& arena, const Lookup& lookup, int split_count, int rows_of_chunk)
      : rows(lookup.queries.count),
        splits(split_count),
        taps_per_split(ceil_div(lookup.window.taps(), splits)),
        chunk_rows(rows_of_chunk),
        chunks(ceil_div(rows, chunk_rows)) {
    // About a bin to a row.
    while (key_bits < std::min(taps_per_split, 2 * kGroupBits) && 1 << key_bits < std::min(rows, chunk_rows))
      ++key_bits;
    mantissa_bits = mantissa_bits_for(taps_per_split, key_bits);
    const size_t count = rows;
    lists = arena.take<int4>(2 * count * ceil_div(lookup.window.taps(), kSectorSources));
    masks = arena.take<uint32_t>(count);
    bins = arena.take<unsigned>(bin_count());
    group_totals = arena.take<unsigned>(bin_count() >> kGroupBits);
    tickets = arena.take<uint2>(count * splits);
    order = arena.take<uint2>(count * splits);
  }

  __host__ __device__ int64_t bin_count() const { return int64_t{splits} * chunks << key_bits; }
  __host__ __device__ int groups() const { return 1 << (key_bits - kGroupBits); }

  // The next three are for blocks of kBlockRows rows, with the split in blockIdx.y.
  __device__ int chunk() const { return chunks == 1 ? 0 : blockIdx.x * kBlockRows / chunk_rows; }
  __device__ int64_t first_bin() const { return (int64_t{blockIdx.y} * chunks + chunk()) << key_bits; }
  __device__ static int own_row(int item) {
    return blockIdx.x * kBlockRows + item * kBinThreads + threadIdx.x;
  }

  __device__ int64_t split_start() const { return int64_t{blockIdx.y} * rows; }
  __device__ uint32_t split_mask(int row) const {
    const uint64_t own = masks[row] & taps_of_split(0, taps_per_split);
    return static_cast<uint32_t>(own >> blockIdx.y * taps_per_split);
  }
  __device__ int4& half_sector(int sector, int row) const {
    return lists[(int64_t{sector} * rows + row) * 2 + lane_id() % 2];
  }
};

// The sum over the threads before this one.
__device__ __forceinline__ unsigned block_prefix(unsigned value) {
  __shared__ unsigned totals[kBinThreads / 32];
  const int warp = threadIdx.x / 32;
  const unsigned in_warp = warp_prefix(value);
  if (lane_id() == 31) totals[warp] = in_warp + value;
  __syncthreads();
  return in_warp + warp_sum(lane_id() < warp ? totals[lane_id()] : 0);
}

// Searches the rows in their own order, in which neighbouring threads read the same bricks.
template <class Search>
__global__ __launch_bounds__(kSearchThreads, kSearchBlocks) void list_sources(Lookup lookup, BrickIndex index,
                                                                              Binning binning) {
  await_previous_kernel();
  for (int64_t four = thread_item(); 4 * four < binning.bin_count(); four += gridDim.x * kSearchThreads)
    reinterpret_cast<uint4*>(binning.bins)[four] = {};
  const int row = static_cast<int>(thread_item());
  const Search search(lookup, index, row < binning.rows ? row : -1);
  int found[32];
  const uint32_t mask = find_sources(search, index, 0, found);
  if (row < binning.rows) binning.masks[row] = mask;

  __syncwarp();
  WarpLists& listed = *reinterpret_cast<WarpLists*>(search_memory());
  int* next = &listed[0][lane_id()];
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    if (i >= tap_count(search) || (mask >> i & 1) == 0) continue;
    *next = found[i];
    next += 32;
  }
  __syncwarp();
#pragma unroll 1
  for (int sector = 0; sector < kMostSectors; ++sector) {
    const unsigned lanes = __ballot_sync(kFullWarp, __popc(mask) > sector * kSectorSources);
    if (lanes == 0) break;
    const int first = sector * kSectorSources + lane_id() % 2 * 4;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int lane = half * 16 + lane_id() / 2;
      if ((lanes >> lane & 1) == 0) continue;
      binning.half_sector(sector, row - lane_id() + lane) = {
          listed[first][lane], listed[first + 1][lane], listed[first + 2][lane], listed[first + 3][lane]};
    }
  }
}

// How many rows have this lane's tap, of a sample that is the same in every block.
__device__ __forceinline__ unsigned sampled_frequency(const Binning& binning, unsigned (&frequencies)[32]) {
  constexpr int kRun = 8;
  unsigned count = 0;
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    const int sample = i * kBinThreads + threadIdx.x;
    const int run_start = static_cast<int>(int64_t{binning.rows} * (sample / kRun * kRun) / kBlockRows);
    count += __popc(transpose_bits(binning.split_mask(min(run_start + sample % kRun, binning.rows - 1))));
  }
  atomicAdd(&frequencies[lane_id()], count);
  __syncthreads();
  return frequencies[lane_id()];
}

// A fifth of a scan's rows can have one key, so a block's rows of a key draw together, through a slot of
// shared memory. Where keys compete for a slot, the losers draw alone.
__global__ __launch_bounds__(kBinThreads) void draw_tickets(Binning binning) {
  constexpr int kSlotBits = 11;
  __shared__ unsigned frequencies[32];
  __shared__ uint2 slots[1 << kSlotBits];  // (key, count), and then the first ticket in place of the count
  if (threadIdx.x < 32) frequencies[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  uint32_t keys[kThreadRows];
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i)
    keys[i] = binning.split_mask(min(binning.own_row(i), binning.rows - 1));
  const MaskKeys key_of(sampled_frequency(binning, frequencies), binning.mantissa_bits);
  const auto slot_of = [&](int i) -> uint2& { return slots[keys[i] * 0x9E3779B1U >> (32 - kSlotBits)]; };
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    keys[i] = key_of(keys[i]);
    atomicExch(reinterpret_cast<unsigned long long*>(&slot_of(i)), keys[i]);
  }
  __syncthreads();

  bool has_slot[kThreadRows];
  unsigned in_block[kThreadRows], drawn[kThreadRows] = {};
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    has_slot[i] = binning.own_row(i) < binning.rows && slot_of(i).x == keys[i];
    in_block[i] = has_slot[i] ? atomicAdd(&slot_of(i).y, 1) : 0;
  }
  __syncthreads();
  unsigned* const bins = binning.bins + binning.first_bin();
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    if (binning.own_row(i) < binning.rows && in_block[i] == 0)
      drawn[i] = atomicAdd(&bins[keys[i]], has_slot[i] ? slot_of(i).y : 1);
  }
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    if (has_slot[i] && in_block[i] == 0) slot_of(i).y = drawn[i];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    const int row = binning.own_row(i);
    if (row >= binning.rows) continue;
    binning.tickets[binning.split_start() + row] = {keys[i],
                                                    has_slot[i] ? slot_of(i).y + in_block[i] : drawn[i]};
  }
}

__global__ __launch_bounds__(kBinThreads) void scan_bins(Binning binning) {
  await_previous_kernel();
  const unsigned count = binning.bins[thread_item()];
  const unsigned before = block_prefix(count);
  binning.bins[thread_item()] = before;
  if (threadIdx.x == kBinThreads - 1) binning.group_totals[blockIdx.x] = before + count;
}

// A single group has had no scan.
__global__ __launch_bounds__(kBinThreads) void move_to_bins(Binning binning) {
  __shared__ unsigned starts[kBinThreads];
  const bool is_scanned = binning.groups() > 1;
  if (!is_scanned) await_previous_kernel();
  uint2 tickets[kThreadRows];
  uint32_t masks[kThreadRows];
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    const int row = min(binning.own_row(i), binning.rows - 1);
    tickets[i] = settled(binning.tickets[binning.split_start() + row]);
    masks[i] = settled(binning.masks[row]);
  }
  if (is_scanned) await_previous_kernel();
  const unsigned* const bins = binning.bins + binning.first_bin();
  unsigned total = 0;
  if (!is_scanned) {
    total = bins[threadIdx.x];
  } else if (static_cast<int>(threadIdx.x) < binning.groups()) {
    total = binning.group_totals[(binning.first_bin() >> kGroupBits) + threadIdx.x];
  }
#pragma unroll
  for (uint2& ticket : tickets) ticket.y += is_scanned ? bins[ticket.x] : 0;
  starts[threadIdx.x] = binning.chunk() * binning.chunk_rows + block_prefix(total);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kThreadRows; ++i) {
    const unsigned row = binning.own_row(i);
    const unsigned place = starts[is_scanned ? tickets[i].x >> kGroupBits : tickets[i].x] + tickets[i].y;
    if (row < static_cast<unsigned>(binning.rows))
      binning.order[binning.split_start() + place] = {row, masks[i]};
  }
}

__global__ __launch_bounds__(kTileWriterThreads) void write_listed_tiles(Binning binning, Schedule schedule) {
  __shared__ WarpLists lists[kTileWriterThreads / 32];
  WarpLists& listed = lists[threadIdx.x / 32];
  await_previous_kernel();
  const uint2 entry =
      thread_item() < binning.rows ? binning.order[binning.split_start() + thread_item()] : uint2{~0U, 0};
  const int row = static_cast<int>(entry.x);
  const uint32_t taps = taps_of_split(0, binning.taps_per_split), mask = entry.y & taps;
  const int begin = __popc(entry.y & (taps - 1) & ~taps), end = begin + __popc(mask);

  // Most rows have one sector or two.
  constexpr int kSectorsAtOnce = 2;
  const int half_lane = lane_id() / 2;
  int rows[2], ends[2];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    rows[half] = __shfl_sync(kFullWarp, row, half * 16 + half_lane);
    ends[half] = __shfl_sync(kFullWarp, end, half * 16 + half_lane);
  }
#pragma unroll 1
  for (int sector = 0; __any_sync(kFullWarp, end > sector * kSectorSources); sector += kSectorsAtOnce) {
    const int first = sector * kSectorSources + lane_id() % 2 * 4;
    int4 fours[kSectorsAtOnce][2] = {};
#pragma unroll
    for (int i = 0; i < 2 * kSectorsAtOnce; ++i) {
      if (first + i / 2 * kSectorSources < ends[i % 2])
        fours[i / 2][i % 2] = binning.half_sector(sector + i / 2, rows[i % 2]);
    }
#pragma unroll
    for (int i = 0; i < 2 * kSectorsAtOnce; ++i) {
      int* const column = &listed[first + i / 2 * kSectorSources][i % 2 * 16 + half_lane];
      const int4 four = fours[i / 2][i % 2];
      column[0] = four.x, column[32] = four.y, column[64] = four.z, column[96] = four.w;
    }
  }
  __syncwarp();

  TileWriter writer(schedule, row);
  uint32_t steps = writer.add_steps(0, mask);
  const int* next = &listed[0][lane_id()] + 32 * begin;
#pragma unroll 2
  for (; steps != 0; steps &= steps - 1) {
    const bool has_tap = (mask & steps & ~(steps - 1)) != 0;
    writer.add_source(has_tap ? *next : -1);
    next += has_tap ? 32 : 0;
  }
  writer.finish();
}

}  // namespace

size_t binned_scratch_bytes(const Lookup& lookup, int splits, int chunk_rows) {
  return bytes_taken<Binning>(lookup, splits, chunk_rows);
}

void build_binned_schedule(const Lookup& lookup, const BrickIndex& sources, int chunk_rows,
                           const Schedule& schedule, void* scratch, cudaStream_t stream) {
  if (schedule.tiles == 0) return;
  Arena arena(scratch);
  const Binning binning(arena, lookup, schedule.splits, chunk_rows);
  with_search(lookup, [&](auto search) {
    using Search = typename decltype(search)::Type;
    if constexpr (Search::kWords <= 1)
      launch_early(list_sources<Search>, grid_for(binning.rows, kSearchThreads), stream, lookup, sources,
                   binning);
  });
  const Grid blocks{dim3(ceil_div(binning.rows, kBlockRows), binning.splits), kBinThreads};
  launch_early(draw_tickets, blocks, stream, binning);
  if (binning.groups() > 1)
    launch_early(scan_bins, grid_for(binning.bin_count(), kBinThreads), stream, binning);
  launch_early(move_to_bins, blocks, stream, binning);
  // Launched early, its blocks crowd onto the multiprocessors that fall idle first.
  launch(write_listed_tiles, TileWriter::grid(schedule), stream, binning, schedule);
  queue_longest_tiles_first(schedule, chunk_rows, stream);
}

}  // namespace latticebench::kernels
