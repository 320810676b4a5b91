#pragma once

#include "kernels/common/launch.cuh"
#include "kernels/map/brick.hpp"
#include "kernels/map/coords.cuh"

namespace latticebench::kernels {

__device__ __forceinline__ int4 brick_key(int4 cell) {
  return {cell.x, cell.y >> 2, cell.z >> 2, cell.w >> 2};
}

__device__ __forceinline__ int brick_bit(int4 cell) {
  return (cell.y & 3) * 16 + (cell.z & 3) * 4 + (cell.w & 3);
}

__device__ __forceinline__ bool in_brick(int4 cell, int4 key) {
  const unsigned apart = (cell.y ^ 4U * key.y) | (cell.z ^ 4U * key.z) | (cell.w ^ 4U * key.w);
  return ((apart & ~3U) | (cell.x ^ key.x)) == 0;
}

// Where a brick's chain of slots begins, and the tag above the owner in its own slot.
struct Chain {
  uint32_t first;  // even, so that the first two slots are one load
  uint32_t tag;

  __device__ Chain(const BrickIndex& index, int4 key) {
    // The sum is linear, so that of a neighbouring brick is one addition away.
    const uint32_t sum =
        key.x * 0x27D4EB2FU + key.y * 0x9E3779B1U + key.z * 0x85EBCA6BU + key.w * 0xC2B2AE35U;
    first = 2 * __umulhi((sum ^ sum >> 15) * 0x846CA68BU, index.slot_count / 2);
    tag = sum & (INT32_MAX ^ index.owner_mask);
  }

  // The owner that a slot names if it may be this brick's; otherwise a number above the mask.
  __device__ uint32_t owner_in(int32_t slot) const { return slot ^ tag; }
};

__device__ __forceinline__ uint32_t next_slot(uint32_t slot, uint32_t slot_count) {
  return slot + 1 == slot_count ? 0 : slot + 1;
}

// With no cells if there is none.
__device__ __forceinline__ Brick find_brick(const BrickIndex& index, int4 key) {
  const Chain chain(index, key);
  for (uint32_t slot = chain.first;; slot = next_slot(slot, index.slot_count)) {
    const int32_t word = index.slots[slot];
    if (word < 0) return {};
    const uint32_t owner = chain.owner_in(word);
    if (owner > index.owner_mask) continue;
    const Brick brick = index.bricks[owner];
    if (in_brick(index.rows.coords[owner], key)) return brick;
  }
}

// Where the row of a cell stands in `placed`, if the cell has one.
struct Place {
  uint32_t top_bit;  // the others mean nothing
  int index;

  __device__ bool exists() const { return static_cast<int>(top_bit) < 0; }
};

__device__ __forceinline__ Place place_of(unsigned long long cells, int first, int bit) {
  const unsigned long long up_to_bit = cells << (63 - bit);
  return {static_cast<uint32_t>(up_to_bit >> 32), first + __popcll(up_to_bit) - 1};
}

constexpr int kSearchThreads = 256;
// The probes' latency is worth a few registers, for this many blocks on each multiprocessor.
constexpr int kSearchBlocks = 3;

// A warp's share of the memory that searches use. It is free for other uses once the warp has its places.
constexpr int kSearchBytesPerWarp = 4096;
__device__ __forceinline__ char* search_memory() {
  __shared__ __align__(16) char memory[kSearchThreads / 32][kSearchBytesPerWarp];
  return memory[threadIdx.x / 32];
}

// Both searches below answer place(tap) for one query row per thread.

// For windows whose sources lie within two bricks along each axis: probes those once and keeps them.
// kEdge is the kernel size along every axis if known, else 0.
template <int kEdge>
class NearSearch {
 public:
  static constexpr int kWords = ceil_div(kEdge * kEdge * kEdge, 32);  // of 32 taps; 0 if unknown

  __device__ NearSearch(const Lookup& lookup, const BrickIndex& index, int row)
      : kernel_(lookup.window.kernel) {
    halves_ = reinterpret_cast<Half*>(search_memory()) + threadIdx.x % 32;
    const int4 query = row >= 0 ? lookup.queries.coords[row] : int4{};
    const AxisWindows axes(lookup.window);
    x_ = span(axes.x, query.y, lookup.queries_are_coarse);
    y_ = span(axes.y, query.z, lookup.queries_are_coarse);
    z_ = span(axes.z, query.w, lookup.queries_are_coarse);
    if (row < 0) x_ = {0, kNoSource * kEveryTap, 0};
    probe(index, query.x);
#pragma unroll
    for (int tap = 0; tap < kEdge; ++tap) {
      codes_[0][tap] = opaque(x_code(tap));
      codes_[1][tap] = opaque(y_code(tap));
      codes_[2][tap] = opaque(z_code(tap));
    }
  }

  __device__ int3 kernel() const { return kEdge > 0 ? int3{kEdge, kEdge, kEdge} : kernel_; }

  __device__ Place place(int3 tap) const {
    const unsigned code =
        kEdge > 0 ? codes_[0][tap.x % kCodes] | codes_[1][tap.y % kCodes] | codes_[2][tap.z % kCodes]
                  : x_code(tap.x) | y_code(tap.y) | z_code(tap.z);
    const Half half =
        *reinterpret_cast<const Half*>(reinterpret_cast<const char*>(halves_) + (code & 15 * kHalfBytes));
    const unsigned up_to_cell = __funnelshift_l(0, half.cells, code);
    return {up_to_cell & ~code, half.before + __popc(up_to_cell)};
  }

 private:
  static constexpr unsigned kNoSource = 8, kEveryTap = 0x11111111;
  static constexpr int kCodes = kEdge > 0 ? kEdge : 1;

  // Two planes of a brick. They are numbered 4 * (x / 2) + 2 * (y / 4) + z / 4, from the low brick's first
  // cell.
  struct alignas(8) Half {
    uint32_t cells;
    int before;  // the place before that of its first row
  };
  static constexpr unsigned kHalfBytes = sizeof(Half) * 32;
  static_assert(16 * kHalfBytes == kSearchBytesPerWarp);

  struct Span {
    int low_brick;
    unsigned offsets;  // 4 bits a tap: its cell, counted from the low brick's first, or kNoSource
    unsigned touched;  // bit 0 for the low brick, bit 1 for the next
  };

  __device__ static Span span(const AxisWindow& axis, int query, bool coarse) {
    const int taps = kEdge > 0 ? kEdge : axis.kernel;
    // Most windows read adjacent cells, far from the ends of int32.
    const int64_t low =
        coarse ? int64_t{axis.stride} * query - axis.padding : int64_t{query} + axis.padding - (taps - 1);
    if (axis.dilation == 1 && (coarse || axis.stride == 1) && low >= INT32_MIN && low < INT32_MAX - 8) {
      const unsigned first = static_cast<int>(low) & 3, steps = coarse ? 0x43210 : 0x01234 >> 4 * (5 - taps);
      return {static_cast<int>(low) >> 2, first * kEveryTap + steps, first + taps > 4 ? 3U : 1U};
    }
    Span found{};
    // In ascending order of cell, so that the first source gives the low brick.
#pragma unroll 1
    for (int step = 0; step < taps; ++step) {
      const int tap = coarse ? step : taps - 1 - step;
      int cell = 0;
      unsigned offset = kNoSource;
      if (axis.step(query, tap, coarse, cell)) {
        if (found.touched == 0) found.low_brick = cell >> 2;
        offset = cell - found.low_brick * 4;
        found.touched |= 1 << offset / 4;
      }
      found.offsets |= offset << 4 * tap;
    }
    return found;
  }

  // Each axis has its own bits of a tap's code: absence on top, then the half's byte offset and a shift.
  __device__ unsigned x_code(int tap) const {
    const unsigned x = x_.offsets >> 4 * tap;
    return x >> 3 << 31 | (x & 6) * 2 * kHalfBytes | (~x & 1) * 16;
  }
  __device__ unsigned y_code(int tap) const {
    const unsigned y = y_.offsets >> 4 * tap;
    return y >> 3 << 31 | (y & 4) / 2 * kHalfBytes | (~y & 3) * 4;
  }
  __device__ unsigned z_code(int tap) const {
    const unsigned z = z_.offsets >> 4 * tap;
    return z >> 3 << 31 | (z & 4) / 4 * kHalfBytes | (~z & 3);
  }

  __device__ int4 key_of(int batch, int corner) const {
    return {batch, x_.low_brick + corner / 4, y_.low_brick + corner / 2 % 2, z_.low_brick + corner % 2};
  }

  __device__ void keep(int corner, const Brick& brick) {
    Half* const low = halves_ + (corner / 4 * 8 + corner % 4) * 32;
    const auto low_cells = static_cast<uint32_t>(brick.cells);
    low[0] = {low_cells, brick.first - 1};
    low[4 * 32] = {static_cast<uint32_t>(brick.cells >> 32), brick.first - 1 + __popc(low_cells)};
  }

  // Tries the first two slots of all the corners together, and returns those that this leaves open.
  __device__ unsigned probe_together(const BrickIndex& index, int batch, unsigned corners) {
    uint32_t owners[8];
    unsigned chained = 0;
#pragma unroll
    for (int corner = 0; corner < 8; ++corner) {
      const Chain chain(index, key_of(batch, corner));
      const int2 slots = (corners >> corner & 1) != 0
                             ? *reinterpret_cast<const int2*>(index.slots + chain.first)
                             : int2{-1, -1};
      owners[corner] = min(chain.owner_in(slots.x), chain.owner_in(slots.y));
      chained |= ((slots.x | slots.y) >= 0) << corner;
    }
    int4 owner_cells[8] = {};
    Brick bricks[8] = {};
#pragma unroll
    for (int corner = 0; corner < 8; ++corner) {
      if (owners[corner] > index.owner_mask) continue;
      owner_cells[corner] = index.rows.coords[owners[corner]];
      bricks[corner] = index.bricks[owners[corner]];
    }
    unsigned open = 0;
#pragma unroll
    for (int corner = 0; corner < 8; ++corner) {
      keep(corner, bricks[corner]);
      const bool is_other = !in_brick(owner_cells[corner], key_of(batch, corner));
      open |= owners[corner] <= index.owner_mask ? is_other << corner : chained & 1 << corner;
    }
    return open;
  }

  __device__ void probe(const BrickIndex& index, int batch) {
    const auto along = [](const Span& span, unsigned low, unsigned high) {
      return (span.touched & 1) * low + (span.touched >> 1) * high;
    };
    unsigned corners = along(x_, 0x0F, 0xF0) & along(y_, 0x33, 0xCC) & along(z_, 0x55, 0xAA);
    // A window of two cells nearly always tiles the bricks, and touches one.
    if (kEdge != 2) corners = probe_together(index, batch, corners);
    for (; corners != 0; corners &= corners - 1) {
      const int corner = __ffs(corners) - 1;
      keep(corner, find_brick(index, key_of(batch, corner)));
    }
  }

  int3 kernel_;
  Span x_, y_, z_;
  unsigned codes_[3][kCodes];
  Half* halves_;
};

// For any window: one probe a tap.
class FarSearch {
 public:
  static constexpr int kWords = 0;

  __device__ FarSearch(const Lookup& lookup, const BrickIndex& index, int row)
      : lookup_(lookup),
        index_(index),
        present_(row >= 0),
        query_(present_ ? lookup.queries.coords[row] : int4{}) {}

  __device__ int3 kernel() const { return lookup_.window.kernel; }

  __device__ __noinline__ Place place(int3 tap) const {
    const AxisWindows axes(lookup_.window);
    const bool coarse = lookup_.queries_are_coarse;
    int4 cell = query_;
    if (!present_ || !axes.x.step(query_.y, tap.x, coarse, cell.y) ||
        !axes.y.step(query_.z, tap.y, coarse, cell.z) || !axes.z.step(query_.w, tap.z, coarse, cell.w)) {
      return {};
    }
    const Brick brick = find_brick(index_, brick_key(cell));
    return place_of(brick.cells, brick.first, brick_bit(cell));
  }

 private:
  Lookup lookup_;
  BrickIndex index_;
  bool present_;
  int4 query_;
};

// Calls visit(i, place) for the taps first_tap + i of a word of 32, unrolled so that i can index registers.
// Returns, as bits i, those that have a source.
template <class Search, class Visit>
__device__ __forceinline__ uint32_t for_tap_word(const Search& search, int first_tap, Visit visit) {
  const int3 kernel = search.kernel();
  int3 tap{first_tap / (kernel.y * kernel.z), first_tap / kernel.z % kernel.y, first_tap % kernel.z};
  uint32_t reversed = 0;
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    const Place place = tap.x < kernel.x ? search.place(tap) : Place{};
    visit(i, place);
    reversed = __funnelshift_l(place.top_bit, reversed, 1);
    if (++tap.z == kernel.z) tap.z = 0, ++tap.y;
    if (tap.y == kernel.y) tap.y = 0, ++tap.x;
  }
  return __brev(reversed);
}

// The same bits, and each tap's source row or -1.
template <class Search>
__device__ __forceinline__ uint32_t find_sources(const Search& search, const BrickIndex& index, int first_tap,
                                                 int (&sources)[32]) {
  return for_tap_word(search, first_tap, [&](int i, Place place) {
    sources[i] = place.exists() ? index.placed[place.index] : -1;
  });
}

template <class Search>
__device__ __forceinline__ int tap_count(const Search& search) {
  return search.kernel().x * search.kernel().y * search.kernel().z;
}

// Calls action(first_tap) for each word of 32 taps; with constants, where their number is known.
template <class Search, class Action>
__device__ __forceinline__ void for_words(const Search& search, Action action) {
  if constexpr (Search::kWords > 0) {
#pragma unroll
    for (int word = 0; word < Search::kWords; ++word) action(32 * word);
  } else {
#pragma unroll 1
    for (int first_tap = 0; first_tap < tap_count(search); first_tap += 32) action(first_tap);
  }
}

template <class T>
struct TypeTag {
  using Type = T;
};

// Calls action(TypeTag<Search>) with the quickest search that suits the lookup.
template <class Action>
void with_search(const Lookup& lookup, Action action) {
  const Window& window = lookup.window;
  if (!suits_bricks(lookup)) return action(TypeTag<FarSearch>{});
  const auto is_cube = [&](int edge) {
    return window.kernel.x == edge && window.kernel.y == edge && window.kernel.z == edge;
  };
  if (is_cube(3)) return action(TypeTag<NearSearch<3>>{});
  if (is_cube(5)) return action(TypeTag<NearSearch<5>>{});
  if (is_cube(2)) return action(TypeTag<NearSearch<2>>{});
  action(TypeTag<NearSearch<0>>{});
}

}  // namespace latticebench::kernels
