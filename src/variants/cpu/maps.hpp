#pragma once

#include <span>

#include "core/layer.hpp"
#include "variants/cpu/coord_index.hpp"

namespace lb::cpu {

// `gather` lists each output row's inputs, `reversed` each input row's outputs.
enum class Direction { gather, reversed };

// of_tap(t)[row] is the row on the other side of the edge, or kNoRow.
struct Table {
  const int32_t* entries = nullptr;
  int64_t rows = 0;
  int taps = 0;

  const int32_t* of_tap(int tap) const { return entries + tap * rows; }
};

struct Pair {
  int32_t input, output;
};

struct PairLists {
  const Pair* pairs = nullptr;
  const int32_t* starts = nullptr;

  std::span<const Pair> of_tap(int tap) const { return {pairs + starts[tap], pairs + starts[tap + 1]}; }
};

// The rows on both sides of a layer.
struct Sides {
  std::span<const Coord> input, output;

  std::span<const Coord> listed(Direction direction) const {
    return direction == Direction::gather ? output : input;
  }
  std::span<const Coord> searched(Direction direction) const {
    return direction == Direction::gather ? input : output;
  }
};

// `slots` is room for a CoordIndex of the searched side.
Table build_table(const Layer& layer, const Sides& sides, Direction direction, int32_t* entries,
                  int32_t* slots);

// From a gather table. Throws WrongAnswer unless its edges exactly fill `pairs`.
void build_pair_lists(const Table& table, std::span<Pair> pairs, int32_t* starts);

// The rows of `cover`, `floor` or `generate`, ascending. Throws WrongAnswer unless they exactly fill
// `output`.
void generate_rows(const Layer& layer, std::span<const Coord> input, std::span<Coord> output);

}  // namespace lb::cpu
