#pragma once

#include <string>
#include <vector>

#include "kernels/conv/implicit/packing.hpp"
#include "kernels/map/schedule.hpp"

// The compiled implicit GEMM kernels. All compute, for each tile of a schedule, the sum over its steps of the
// gathered rows times the tap's weights, in a fixed order.
namespace latticebench::kernels {

enum class Engine {
  warp,      // mma.sync: a warp gathers straight into fragments, and reads weights through L1
  thin,      // the same for rows of at most 16 bytes, four taps to a multiply
  tiled,     // mma.sync: a block stages rows and weights in shared memory
  streamed,  // wgmma: persistent; rows and weights stream through shared memory
  resident,  // wgmma: persistent; all weights stay in shared memory, and rows go straight to registers
};

// Where a kernel writes. Rows are a whole number of 16-byte runs.
struct SumTarget {
  void* values = nullptr;
  int channels = 0;
  bool is_float = false;  // else the dtype's 16-bit result
  Epilogue epilogue{};    // with no factors
};

struct GemmArguments {
  Schedule schedule;
  const char* features = nullptr;
  int row_bytes = 0;  // a multiple of 16
  const char* weights = nullptr;
  int taps = 0;
  int column_blocks = 0;
  int panels = 0;
  SumTarget target;
  unsigned long long* tickets = nullptr;  // a word of workspace, for the streamed engine
  const float* plain_weights = nullptr;   // in fp32: [taps, values of a row, target.channels]
};

struct GemmKernel {
  std::string name;  // such as "wgmma128x64": rows by columns. Tuning tables store it
  Engine engine;
  Dtype dtype;
  int tile_rows;
  WeightTiling tiling;
  void (*launch)(const GemmArguments&, cudaStream_t);
};

const std::vector<GemmKernel>& gemm_kernels();

void add_warp_kernels(std::vector<GemmKernel>& list);
void add_tiled_kernels(std::vector<GemmKernel>& list);
void add_streamed_kernels(std::vector<GemmKernel>& list);
void add_resident_kernels(std::vector<GemmKernel>& list);

}  // namespace latticebench::kernels
