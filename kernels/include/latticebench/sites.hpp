#pragma once

#include <array>
#include <cstdint>
#include <latticebench/arrays.hpp>
#include <latticebench/layer.hpp>
#include <vector>

namespace latticebench {

// The batch of the rows that fill an array past its true count. They are distinct and sort last.
constexpr int32_t kFillerBatch = INT32_MAX;

// Distinct (batch, x, y, z) rows, in any order.
struct Rows {
  const int4* coords = nullptr;
  int count = 0;
  DeviceKind device = kDefaultDevice;
  uint64_t id = 0;  // if not 0, maps know the rows by it and not by their address
};

// What voxelize reads and devoxelize writes. A point that is not finite has no edge.
struct Points {
  const double* positions = nullptr;  // [count, 3]
  const int32_t* batch = nullptr;     // [count]
  int count = 0;
  std::array<double, 3> voxel{1, 1, 1};
  std::array<double, 3> origin{0, 0, 0};
  DeviceKind device = kDefaultDevice;
  uint64_t id = 0;
};

constexpr int kUnknown = -1;

// The rows of the forward pass; for a submanifold layer both are the same array. A global pool's output is a
// count of batch items. Where the layer generates its output, a count alone makes the map find the rows.
struct Sites {
  Rows input;
  Rows output;
  double density = kUnknown;      // edges per output row; it only guides the choice of kernel
  int64_t most_edges = kUnknown;  // a true bound saves memory in the kernels that list edges
  Points points{};
  int launches = kUnknown;  // that will share the map, and so its cost; it only guides the choice of kernel
};

// The output rows of a strided or generative layer: every cell with an edge, in ascending order, and then
// fillers up to `capacity`. Only enqueues, and returns where on the device their count will be. If that is
// above `capacity`, all the rows are fillers.
size_t output_rows_scratch_bytes(int capacity);
const int32_t* enqueue_output_rows(const Layer& layer, const Rows& input, int4* output, int capacity,
                                   Array scratch, Stream stream);
// The same, but waits for the stream and returns the count.
int find_output_rows(const Layer& layer, const Rows& input, int4* output, int capacity, Array scratch,
                     Stream stream);

// One of a chain of strided or generative layers, with room for its output rows.
struct Level {
  Layer layer;
  int4* output = nullptr;
  int capacity = 0;
};

// The rows of all the levels, each from the one before. Only enqueues.
size_t levels_scratch_bytes(const std::vector<Level>& levels);
void enqueue_levels(const std::vector<Level>& levels, const Rows& input, Array scratch, Stream stream);
// Waits for the stream, and returns their counts from the scratch memory, up to the first that is above its
// capacity.
std::vector<int> read_levels(const std::vector<Level>& levels, DeviceKind device, Array scratch,
                             Stream stream);

// As enqueue_output_rows and find_output_rows, for the cells that hold points.
size_t output_rows_scratch_bytes(const Points& points, int capacity);
const int32_t* enqueue_output_rows(const Points& points, int4* output, int capacity, Array scratch,
                                   Stream stream);
int find_output_rows(const Points& points, int4* output, int capacity, Array scratch, Stream stream);

}  // namespace latticebench
