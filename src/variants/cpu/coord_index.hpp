#pragma once

#include <bit>
#include <span>
#include <utility>

#include "core/random.hpp"
#include "core/rows.hpp"
#include "variants/cpu/threads.hpp"

namespace lb::cpu {

constexpr int32_t kNoRow = -1;

// An open-addressed hash table from coordinates to row numbers, in the caller's memory.
class CoordIndex {
 public:
  // At most a quarter full, since most searches are for an absent neighbour and end at an empty slot.
  static size_t slot_count(int64_t rows) { return std::bit_ceil(static_cast<size_t>(4 * rows + 1)); }

  CoordIndex(std::span<const Coord> coords, int32_t* slots)
      : coords_(coords.data()), slots_(slots), mask_(slot_count(std::ssize(coords)) - 1) {
    std::fill_n(slots, mask_ + 1, kNoRow);
    for_each_item(std::ssize(coords), 20, [this](int64_t row) { insert(static_cast<int32_t>(row)); });
  }

  // Takes wide coordinates, because a window may reach past int32.
  int32_t find(int32_t batch, int64_t x, int64_t y, int64_t z) const {
    if (!std::in_range<int32_t>(x) || !std::in_range<int32_t>(y) || !std::in_range<int32_t>(z)) return kNoRow;
    const Coord coord{batch, static_cast<int32_t>(x), static_cast<int32_t>(y), static_cast<int32_t>(z)};
    size_t slot = home_of(coord);
    while (slots_[slot] != kNoRow && coords_[slots_[slot]] != coord) slot = (slot + 1) & mask_;
    return slots_[slot];
  }

 private:
  size_t home_of(const Coord& coord) const {
    const auto [first, second] = std::bit_cast<std::array<uint64_t, 2>>(coord);
    return mix_bits(mix_bits(first) + second) & mask_;
  }

  void insert(int32_t row) {
    for (size_t slot = home_of(coords_[row]);; slot = (slot + 1) & mask_) {
      int32_t empty = kNoRow;
      if (std::atomic_ref(slots_[slot]).compare_exchange_strong(empty, row, std::memory_order_relaxed))
        return;
    }
  }

  const Coord* coords_;
  int32_t* slots_;
  size_t mask_;
};

}  // namespace lb::cpu
