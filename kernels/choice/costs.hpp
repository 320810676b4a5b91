#pragma once

#include <array>
#include <cmath>
#include <latticebench/dtype.hpp>
#include <string_view>
#include <vector>

// What the built-in rule estimates times from, in microseconds on a Hopper GPU. They are good only for
// ranking.
namespace latticebench::kernels {

// A stage is one tile's share of one tap over stage_panels of input channels.
struct GemmCost {
  Dtype dtype;  // fp16 stands for bf16 too
  std::string_view kernel;
  double launch;
  double stage;       // of a busy processor's time
  double lone_stage;  // from one stage of a tile to the next
  double tile;
  double gathered_stage;  // more for a stage whose rows are all there
  double crowding;        // the share of other tiles' time that the longest also takes
};

// Times are for a thousand pairs.
struct WgradCost {
  Dtype dtype;
  std::string_view kernel;
  double launch;
  double products;  // this and the next are of a busy processor's time, for one tile
  double reads;
  double block;
  double lone;  // of a block that has the processor to itself
};

struct OrderingCost {
  double waste;  // the odds that a tap is multiplied for a row that lacks it, over the share of taps that
                 // rows have
  // Of building the schedule. A window is 27 taps.
  double fixed, per_window, per_thousand_rows, per_thousand_windows;
};

struct Costs {
  std::vector<GemmCost> gemms;
  std::vector<WgradCost> wgrads;
  std::array<OrderingCost, 5> orderings;  // by Ordering
  double join, join_per_million_sums;     // adding up the sums of splits
  double longest_tile;                    // its steps over the average
  double split_steps;                     // that the longest split has above its share
  double unsorted_gather;                 // a factor of gathered_stage
  double build_per_split;                 // a share of the time for the rows
  double peel;                            // more to build a peeled order of the most varied masks
  double fine_waste, fine_peel;   // factors for the fine rows of a strided layer, which have few masks
  double wgrad_per_million_sums;  // adding up the workers' sums
  double wgrad_idle;              // the workers that rounding costs each tap
};

const Costs& fitted_costs();

// The index of a kernel's row. Throws std::logic_error if costs.inc has none.
size_t gemm_cost_row(Dtype dtype, std::string_view kernel);
size_t wgrad_cost_row(Dtype dtype, std::string_view kernel);

// The longer of two times; more, where they are close.
inline double overlapped(double first, double second) {
  const auto fourth_power = [](double value) { return value * value * (value * value); };
  return std::sqrt(std::sqrt(fourth_power(first) + fourth_power(second)));
}

}  // namespace latticebench::kernels
