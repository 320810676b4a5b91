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
  return cell.x == key.x && cell.y >> 2 == key.y && cell.z >> 2 == key.z && cell.w >> 2 == key.w;
}

__device__ __forceinline__ uint32_t first_slot(int4 key, uint32_t slot_count) {
  return __umulhi(hash_row(key), slot_count);
}

__device__ __forceinline__ uint32_t next_slot(uint32_t slot, uint32_t slot_count) {
  return slot + 1 == slot_count ? 0 : slot + 1;
}

// Where the row of a cell stands in `placed`; -1 if the cell is empty.
__device__ __forceinline__ int place_of(unsigned long long cells, int first, int bit) {
  const unsigned long long up_to_bit = cells << (63 - bit);
  return static_cast<long long>(up_to_bit) < 0 ? first + __popcll(up_to_bit) - 1 : -1;
}

constexpr int kSearchThreads = 256;

// Both searches below answer place(tx, ty, tz) for one query row per thread.

// For windows whose sources lie within two bricks along each axis: probes those once and keeps them.
// kEdge is the kernel size along every axis if known, else 0.
template <int kEdge>
class NearSearch {
 public:
  __device__ NearSearch(const Lookup& lookup, const BrickIndex& index, int row)
      : kernel_(lookup.window.kernel) {
    __shared__ unsigned long long cells[8][kSearchThreads];
    __shared__ int firsts[8][kSearchThreads];
    cells_ = &cells[0][threadIdx.x];
    firsts_ = &firsts[0][threadIdx.x];
    const int4 query = row >= 0 ? lookup.queries.coords[row] : int4{};
    const AxisWindows axes(lookup.window);
    x_ = span(axes.x, query.y, lookup.queries_are_coarse);
    y_ = span(axes.y, query.z, lookup.queries_are_coarse);
    z_ = span(axes.z, query.w, lookup.queries_are_coarse);
    probe(index, query.x, row >= 0);
  }

  __device__ int3 kernel() const { return kEdge > 0 ? int3{kEdge, kEdge, kEdge} : kernel_; }

  __device__ int place(int3 tap) const {
    const unsigned x = x_.offsets >> 4 * tap.x, y = y_.offsets >> 4 * tap.y, z = z_.offsets >> 4 * tap.z;
    const int corner = ((x & 4) + (y & 4) / 2 + (z & 4) / 4) * kSearchThreads;
    const int place = place_of(cells_[corner], firsts_[corner], (x & 3) * 16 + (y & 3) * 4 + (z & 3));
    return ((x | y | z) & kNoSource) != 0 ? -1 : place;
  }

  // Bit t is set if tap t has a source. Selecting along one axis at a time takes a fifth of 27 place() calls.
  __device__ uint32_t tap_mask() const {
    static_assert(kEdge == 3);
    uint32_t mask = 0;
#pragma unroll
    for (int tx = 0; tx < 3; ++tx) {
      const unsigned x = x_.offsets >> 4 * tx;
      const auto plane = [&](int corner) {
        return static_cast<uint32_t>(cells_[((x & 4) + corner) * kSearchThreads] >> (x & 3) * 16) & 0xFFFF;
      };
      // Four bits for each of the eight y: first the cells of a brick along z, then the three taps along z.
      const uint32_t low = plane(0) | plane(2) << 16, high = plane(1) | plane(3) << 16;
      uint32_t lines = 0;
#pragma unroll
      for (int tz = 0; tz < 3; ++tz) {
        const unsigned z = z_.offsets >> 4 * tz;
        lines |= (((z & 4) != 0 ? high : low) >> (z & 3) & ((z & kNoSource) != 0 ? 0 : 0x11111111U)) << tz;
      }
#pragma unroll
      for (int ty = 0; ty < 3; ++ty) {
        const unsigned y = y_.offsets >> 4 * ty;
        mask |= (lines >> (y & 7) * 4 & (((x | y) & kNoSource) != 0 ? 0 : 7)) << (tx * 3 + ty) * 3;
      }
    }
    return mask;
  }

 private:
  static constexpr unsigned kNoSource = 8;

  struct Span {
    int low_brick;
    unsigned offsets;  // 4 bits a tap: its cell, counted from the low brick's first, or kNoSource
    unsigned touched;  // bit 0 for the low brick, bit 1 for the next
  };

  __device__ static Span span(const AxisWindow& axis, int query, bool coarse) {
    const int taps = kEdge > 0 ? kEdge : axis.kernel;
    Span found{};
    // In ascending order of cell, so that the first source gives the low brick.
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

  // All corners advance together, so a collision costs one more round trip, not one per corner.
  __device__ void probe(const BrickIndex& index, int batch, bool present) {
    const auto key = [&](int corner) {
      return int4{batch, x_.low_brick + corner / 4, y_.low_brick + corner / 2 % 2, z_.low_brick + corner % 2};
    };
    uint32_t slots[8];
    unsigned pending = 0;
#pragma unroll
    for (int corner = 0; corner < 8; ++corner) {
      cells_[corner * kSearchThreads] = 0;
      firsts_[corner * kSearchThreads] = 0;
      slots[corner] = first_slot(key(corner), index.slot_count);
      pending |=
          (present & x_.touched >> corner / 4 & y_.touched >> corner / 2 % 2 & z_.touched >> corner % 2)
          << corner;
    }
    while (pending != 0) {
      int owners[8];
      int4 owner_cells[8];
      Brick bricks[8];
#pragma unroll
      for (int corner = 0; corner < 8; ++corner) {
        owners[corner] = (pending >> corner & 1) != 0 ? index.slots[slots[corner]] : -1;
      }
#pragma unroll
      for (int corner = 0; corner < 8; ++corner) {
        if (owners[corner] < 0) continue;
        owner_cells[corner] = index.rows.coords[owners[corner]];
        bricks[corner] = index.bricks[owners[corner]];
      }
      pending = 0;
#pragma unroll
      for (int corner = 0; corner < 8; ++corner) {
        if (owners[corner] < 0) continue;
        if (in_brick(owner_cells[corner], key(corner))) {
          cells_[corner * kSearchThreads] = bricks[corner].cells;
          firsts_[corner * kSearchThreads] = bricks[corner].first;
        } else {
          pending |= 1 << corner;
          slots[corner] = next_slot(slots[corner], index.slot_count);
        }
      }
    }
  }

  int3 kernel_;
  Span x_, y_, z_;
  unsigned long long* cells_;
  int* firsts_;
};

// For any window: one probe a tap.
class FarSearch {
 public:
  __device__ FarSearch(const Lookup& lookup, const BrickIndex& index, int row)
      : lookup_(lookup),
        index_(index),
        present_(row >= 0),
        query_(present_ ? lookup.queries.coords[row] : int4{}) {}

  __device__ int3 kernel() const { return lookup_.window.kernel; }

  __device__ __noinline__ int place(int3 tap) const {
    const AxisWindows axes(lookup_.window);
    const bool coarse = lookup_.queries_are_coarse;
    int4 cell = query_;
    if (!present_ || !axes.x.step(query_.y, tap.x, coarse, cell.y) ||
        !axes.y.step(query_.z, tap.y, coarse, cell.z) || !axes.z.step(query_.w, tap.z, coarse, cell.w)) {
      return -1;
    }
    const int4 key = brick_key(cell);
    for (uint32_t slot = first_slot(key, index_.slot_count);; slot = next_slot(slot, index_.slot_count)) {
      const int owner = index_.slots[slot];
      if (owner < 0) return -1;
      if (in_brick(index_.rows.coords[owner], key)) {
        return place_of(index_.bricks[owner].cells, index_.bricks[owner].first, brick_bit(cell));
      }
    }
  }

 private:
  Lookup lookup_;
  BrickIndex index_;
  bool present_;
  int4 query_;
};

// Calls visit(i, place) for the taps first_tap + i of a word of 32, unrolled so that i can index registers.
template <class Search, class Visit>
__device__ __forceinline__ void for_tap_word(const Search& search, int first_tap, Visit visit) {
  const int3 kernel = search.kernel();
  int3 tap{first_tap / (kernel.y * kernel.z), first_tap / kernel.z % kernel.y, first_tap % kernel.z};
#pragma unroll
  for (int i = 0; i < 32; ++i) {
    visit(i, tap.x < kernel.x ? search.place(tap) : -1);
    if (++tap.z == kernel.z) tap.z = 0, ++tap.y;
    if (tap.y == kernel.y) tap.y = 0, ++tap.x;
  }
}

template <class Search>
__device__ __forceinline__ int tap_count(const Search& search) {
  return search.kernel().x * search.kernel().y * search.kernel().z;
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
  if (window.kernel.x == 3 && window.kernel.y == 3 && window.kernel.z == 3)
    return action(TypeTag<NearSearch<3>>{});
  action(TypeTag<NearSearch<0>>{});
}

}  // namespace latticebench::kernels
