// A block owns a square of one tap's weights and a share of the rows. It lists its rows' edges and sums their
// outer products; the shares are then added in a fixed order.
#include <algorithm>

#include "kernels/conv/direct/loads.cuh"
#include "kernels/conv/epilogue.cuh"

namespace latticebench::kernels {
namespace {

constexpr int kTeamThreads = 64;  // 8 x 8 threads cover the square; the teams take edges in turn
constexpr int kTeams = kRowBlockThreads / kTeamThreads;
constexpr int kWarps = kRowBlockThreads / 32;
constexpr int kWarpRows = 128;
constexpr int kChunkRows = kWarps * kWarpRows;
constexpr int kStepEdges = 32;
constexpr int kWantedBlocks = 2048;

// Fills `edges` with (input row, output row) for one chunk of rows, and returns their count.
__device__ __forceinline__ int list_chunk(const Table& gather, int tap, int first_row, int thread,
                                          int2* edges) {
  __shared__ int counts[kWarps];
  const int warp = thread / 32;
  const int warp_row = first_row + warp * kWarpRows;
  const int own = list_tap_edges<kWarpRows>(gather, tap, warp_row, thread % 32, [](int, int, int) {});
  if (thread % 32 == 0) counts[warp] = own;
  __syncthreads();
  int before = 0;
  int total = 0;
#pragma unroll
  for (int other = 0; other < kWarps; ++other) {
    if (other == warp) before = total;
    total += counts[other];
  }
  list_tap_edges<kWarpRows>(gather, tap, warp_row, thread % 32, [&](int edge, int source, int target) {
    edges[before + edge] = {source, warp_row + target};
  });
  __syncthreads();
  return total;
}

// A thread's channels of a staged row: four from every 32.
template <int kSide>
__device__ __forceinline__ Floats<kSide / 8> own_channels(const float4* row, int position) {
  Pack<float4, kSide / 32> quads;
#pragma unroll
  for (int quad = 0; quad < kSide / 32; ++quad) quads.values[quad] = row[quad * 8 + position];
  return same_bits<Floats<kSide / 8>>(quads);
}

__device__ __forceinline__ int own_channel(int position, int index) {
  return index / 4 * 32 + position * 4 + index % 4;
}

template <int kSide>
__global__ void __launch_bounds__(kRowBlockThreads, 2)
    direct_wgrad_kernel(const DirectWgrad wgrad, float* partials) {
  constexpr int kOwn = kSide / 8;
  constexpr int kQuads = kSide / 4;
  constexpr int kEdgesPerPass = kRowBlockThreads / kQuads;
  constexpr int kPasses = kStepEdges / kEdgesPerPass;
  __shared__ int2 edges[kChunkRows];
  __shared__ float4 inputs[kStepEdges][kQuads];
  __shared__ float4 gradients[kStepEdges][kQuads];

  const Weights& shape = wgrad.shape;
  const int group_in = shape.channels_in / shape.groups;
  const int group_out = shape.channels_out / shape.groups;
  const int in_tiles = ceil_div(group_in, kSide);
  const int out_tiles = ceil_div(group_out, kSide);
  const int tap = blockIdx.x % shape.taps;
  const int square = blockIdx.x / shape.taps;
  const int first_out = square % out_tiles * kSide;
  const int first_in = square / out_tiles % in_tiles * kSide;
  const int group = square / out_tiles / in_tiles;
  const QuadReader input_reader(wgrad.features, shape.channels_in, group_in, group);
  const QuadReader gradient_reader(wgrad.gradient, shape.channels_out, group_out, group);
  const int thread = threadIdx.y * kTeamThreads + threadIdx.x;
  const int quad = thread % kQuads;

  Floats<kOwn> sums[kOwn] = {};
  for (int first_row = blockIdx.y * kChunkRows; first_row < wgrad.gather.rows;
       first_row += gridDim.y * kChunkRows) {
    const int count = list_chunk(wgrad.gather, tap, first_row, thread, edges);
    uint4 next_inputs[kPasses];
    uint4 next_gradients[kPasses];
    // Each turn multiplies the step that the turn before fetched.
    for (int first_edge = -kStepEdges; first_edge < count; first_edge += kStepEdges) {
      if (first_edge >= 0) {
        __syncthreads();
#pragma unroll
        for (int pass = 0; pass < kPasses; ++pass) {
          const int line = pass * kEdgesPerPass + thread / kQuads;
          inputs[line][quad] = input_reader.widened(next_inputs[pass]);
          gradients[line][quad] = gradient_reader.widened(next_gradients[pass]);
        }
        __syncthreads();
      }
#pragma unroll
      for (int pass = 0; pass < kPasses; ++pass) {
        const int edge = first_edge + kStepEdges + pass * kEdgesPerPass + thread / kQuads;
        next_inputs[pass] = next_gradients[pass] = {};
        if (edge < count) {
          next_inputs[pass] = input_reader.fetch(edges[edge].x, first_in + quad * 4);
          next_gradients[pass] = gradient_reader.fetch(edges[edge].y, first_out + quad * 4);
        }
      }
      if (first_edge < 0) continue;
#pragma unroll 2
      for (int turn = 0; turn < kStepEdges / kTeams; ++turn) {
        const int line = turn * kTeams + threadIdx.y;
        const auto input = own_channels<kSide>(inputs[line], threadIdx.x / 8);
        const auto gradient = own_channels<kSide>(gradients[line], threadIdx.x % 8);
#pragma unroll
        for (int in = 0; in < kOwn; ++in) {
#pragma unroll
          for (int out = 0; out < kOwn; ++out) sums[in][out] = fmaf(input[in], gradient[out], sums[in][out]);
        }
      }
    }
  }

  float* matrix =
      partials + blockIdx.y * shape.count() + (int64_t{tap} * shape.groups + group) * group_in * group_out;
#pragma unroll
  for (int in = 0; in < kOwn; ++in) {
    const auto total = fold_block_rows(sums[in], Add{});
    const int row = first_in + own_channel(threadIdx.x / 8, in);
    if (threadIdx.y != 0 || row >= group_in) continue;
#pragma unroll
    for (int out = 0; out < kOwn; ++out) {
      const int column = first_out + own_channel(threadIdx.x % 8, out);
      if (column < group_out) matrix[row * group_out + column] = total[out];
    }
  }
}

// x runs over taps and squares, y over shares of the rows.
dim3 wgrad_blocks(const Weights& shape, int rows, int tile) {
  const int squares = shape.taps * shape.groups * ceil_div(shape.channels_in / shape.groups, tile) *
                      ceil_div(shape.channels_out / shape.groups, tile);
  return dim3(squares, std::max(1, std::min(kWantedBlocks / squares, ceil_div(rows, kChunkRows))));
}

// The derivative of the loss by D is -gradient * y * factor^2 / 2, and that of D by a weight is twice the
// weight. So the term is minus the weight times the sum of gradient * y * factor^2 over the tap's rows.
__global__ void norm_slopes_kernel(NormGradient norm, int channels, float* partials) {
  const int channel = grid_channel<1>();
  const int rows = channel < channels ? norm.gather.rows : 0;
  const int32_t* entries = norm.gather.entries + int64_t{blockIdx.z} * norm.gather.rows;
  Floats<1> sum{};
#pragma unroll 4
  for (int row = grid_row(); row < rows; row += gridDim.x * blockDim.y) {
    const int64_t offset = int64_t{row} * channels + channel;
    if (entries[row] >= 0)
      sum[0] += norm.scaled_gradient[offset] * norm.normalised[offset] * norm.factors[offset];
  }
  sum = fold_block_rows(sum, Add{});
  if (threadIdx.y == 0 && channel < channels) {
    partials[(int64_t{blockIdx.x} * gridDim.z + blockIdx.z) * channels + channel] = sum[0];
  }
}

template <class T>
__global__ void subtract_slopes_kernel(Weights weights, const float* slopes, float* grad_weights) {
  const int64_t item = thread_item();
  if (item >= weights.count()) return;
  const int group_out = weights.channels_out / weights.groups;
  const int64_t tap_and_group = item / group_out / (weights.channels_in / weights.groups);
  grad_weights[item] -= to_float(static_cast<const T*>(weights.values)[item]) *
                        slopes[tap_and_group * group_out + item % group_out];
}

int slope_parts(const Weights& shape, int rows) {
  return std::min(ceil_div(rows, 256), ceil_div(kWantedBlocks, shape.taps));
}

}  // namespace

size_t direct_wgrad_workspace(const Weights& shape, int rows, int tile) {
  const size_t parts = wgrad_blocks(shape, rows, tile).y;
  return parts == 1 ? 0 : sizeof(float) * parts * shape.count();
}

void direct_wgrad(const DirectWgrad& wgrad, int tile, void* workspace, cudaStream_t stream) {
  const Grid grid{wgrad_blocks(wgrad.shape, wgrad.gather.rows, tile), dim3(kTeamThreads, kTeams)};
  const int parts = static_cast<int>(grid.blocks.y);
  float* partials = parts == 1 ? wgrad.grad_weights : static_cast<float*>(workspace);
  launch(tile == 32 ? direct_wgrad_kernel<32> : direct_wgrad_kernel<64>, grid, stream, wgrad, partials);
  if (parts > 1) sum_partials(partials, parts, wgrad.shape.count(), wgrad.grad_weights, stream);
}

size_t norm_gradient_workspace(const Weights& shape, int rows) {
  return sizeof(float) * (slope_parts(shape, rows) + 1) * shape.taps * shape.channels_out;
}

void add_norm_gradient(Dtype dtype, const NormGradient& norm, const Weights& weights, float* grad_weights,
                       void* workspace, cudaStream_t stream) {
  const int parts = slope_parts(weights, norm.gather.rows);
  const int64_t count = int64_t{weights.taps} * weights.channels_out;
  auto* slopes = static_cast<float*>(workspace);
  float* partials = slopes + count;
  Grid grid = row_grid(norm.gather.rows, weights.channels_out);
  grid.blocks.x = parts;
  grid.blocks.z = weights.taps;
  launch(norm_slopes_kernel, grid, stream, norm, weights.channels_out, partials);
  sum_partials(partials, parts, count, slopes, stream);
  with_trainable_storage(dtype, [&](auto type) {
    launch(subtract_slopes_kernel<decltype(type)>, grid_for(weights.count()), stream, weights, slopes,
           grad_weights);
  });
}

}  // namespace latticebench::kernels
