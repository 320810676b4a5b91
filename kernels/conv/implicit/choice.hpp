#pragma once

#include "kernels/conv/implicit/gemm.hpp"

// The ways to run an implicit GEMM, and the rule that ranks them when nothing has been measured.
namespace latticebench::kernels {

struct Gpu {
  int architecture = 0;  // of the code that runs
  int processors = 0;
  size_t shared_bytes = 0;
  size_t cache_bytes = 0;
};

struct MapUse {
  int64_t edges = 0;
  bool is_identity = false;  // each row reads itself alone
  bool once = false;         // the schedule is built for a single launch
};

// What a schedule is built from, besides the map.
struct ScheduleShape {
  bool is_identity = false;
  Ordering ordering = Ordering::unsorted;
  int splits = 1;
  int tile_rows = 0;
  int chunk_rows = 0;
};

struct GemmChoice {
  const GemmKernel* kernel = nullptr;
  ScheduleShape schedule;
  std::string variant;
  std::string config;
  double estimated_us = 0;
};

// Every sensible choice, the best guess first. Empty if no kernel computes the problem on this GPU.
std::vector<GemmChoice> gemm_choices(const GemmProblem& problem, const MapUse& use, const Gpu& gpu);

// A rough time for a launch and its share of the schedule, good only for ranking choices.
double estimate_us(const GemmKernel& kernel, const ScheduleShape& schedule, const GemmProblem& problem,
                   const MapUse& use, const Gpu& gpu);

const char* name_of(Ordering ordering);

}  // namespace latticebench::kernels
