#pragma once

#include "kernels/conv/wgrad/edges.hpp"

// Divides a weight gradient's edges between workers, on the GPU, since the host does not know the taps'
// counts. The output rows are cut into bands. In each, a tap gets workers in proportion to its edges, and
// they take its steps in turn: so all workers of a band sweep its rows together, and find them in L2.
namespace latticebench::kernels {

// Below this a worker's partial sums cost more than its products.
constexpr int kLeastSharePairs = 128;

// One tap in one band.
struct alignas(16) TapShare {
  int32_t first_item;
  int32_t pairs;
  int32_t first_worker;
  int32_t workers;
};

struct alignas(16) WorkerShare {
  int32_t first_item;  // this and `pairs` are the tap's
  int32_t pairs;       // 0 for a worker that is not needed
  uint16_t turn;
  uint16_t turns;
  int32_t tap;
};

struct Division {
  int bands = 1;
  int band_workers = 0;            // at least one for each tap, and fewer than 2^16
  TapShare* taps = nullptr;        // [bands, taps]
  WorkerShare* workers = nullptr;  // [bands, band_workers], the busiest of a band first

  int worker_count() const { return bands * band_workers; }
};

Division lay_out_division(int taps, int bands, int band_workers, Arena& arena);
void divide_edges(const TapEdges& edges, const Division& division, cudaStream_t stream);

}  // namespace latticebench::kernels
