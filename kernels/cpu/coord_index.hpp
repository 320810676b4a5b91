#pragma once

#include <bit>
#include <utility>

#include "kernels/cpu/threads.hpp"
#include "kernels/map/cache.hpp"
#include "kernels/map/layouts.hpp"

namespace latticebench::kernels::cpu {

constexpr int32_t kNoRow = -1;

// An open-addressed hash table from coordinates to row numbers, in the caller's memory.
class CoordIndex {
 public:
  // At most a quarter full, since most searches are for an absent neighbour and end at an empty slot.
  static size_t slot_count(int64_t rows) { return std::bit_ceil(static_cast<size_t>(4 * rows + 1)); }
  static size_t bytes(const RowSet& rows) { return sizeof(int32_t) * slot_count(rows.count); }

  CoordIndex(const RowSet& rows, void* memory)
      : coords_(rows.coords), slots_(static_cast<int32_t*>(memory)), mask_(slot_count(rows.count) - 1) {
    std::fill_n(slots_, mask_ + 1, kNoRow);
    for_each_item(rows.count, 20, [this](int64_t row) { insert(static_cast<int32_t>(row)); });
  }

  // Takes wide coordinates, because a window may reach past int32.
  int32_t find(int32_t batch, int64_t x, int64_t y, int64_t z) const {
    if (!std::in_range<int32_t>(x) || !std::in_range<int32_t>(y) || !std::in_range<int32_t>(z)) return kNoRow;
    const int4 coord{batch, static_cast<int32_t>(x), static_cast<int32_t>(y), static_cast<int32_t>(z)};
    size_t slot = home_of(coord);
    while (slots_[slot] != kNoRow && words_of(coords_[slots_[slot]]) != words_of(coord))
      slot = (slot + 1) & mask_;
    return slots_[slot];
  }

 private:
  static std::array<uint64_t, 2> words_of(const int4& coord) {
    return std::bit_cast<std::array<uint64_t, 2>>(coord);
  }

  size_t home_of(const int4& coord) const {
    const auto [first, second] = words_of(coord);
    return mix_bits(mix_bits(mix_bits(first) + second)) & mask_;
  }

  void insert(int32_t row) {
    for (size_t slot = home_of(coords_[row]);; slot = (slot + 1) & mask_) {
      int32_t empty = kNoRow;
      if (std::atomic_ref(slots_[slot]).compare_exchange_strong(empty, row, std::memory_order_relaxed))
        return;
    }
  }

  const int4* coords_;
  int32_t* slots_;
  size_t mask_;
};

}  // namespace latticebench::kernels::cpu
