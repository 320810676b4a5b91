// A block owns 128 output rows, whose sums stay in shared memory. For each tap it lists the rows that have
// the tap and multiplies only those, so the work follows the edges however the rows are ordered.
#include "kernels/conv/direct/loads.cuh"
#include "kernels/conv/epilogue.cuh"

namespace latticebench::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kRows = 128;
constexpr int kDepth = 32;                  // input channels of one step
constexpr int kListedTaps = kThreads / 32;  // a warp lists a tap

template <int kColumns>
struct Tile {
  static constexpr int kLanes = kColumns / 4;  // a thread has four columns of every kHeight-th edge
  static constexpr int kHeight = kThreads / kLanes;
  static constexpr int kEdgesPerThread = kRows / kHeight;

  float4 sums[kRows][kLanes];
  float4 inputs[kRows][kDepth / 4 + 1];  // padded against bank conflicts
  float4 weights[kDepth][kLanes];
  int sources[kListedTaps][kRows];
  uint8_t targets[kListedTaps][kRows];
  int counts[kListedTaps];
};
static_assert(sizeof(Tile<64>) <= 64 * 1024, "Turing gives a block 64 KiB");

// The thread's part of the block's group and columns.
struct Place {
  int group_in, group_out, group, column, lane, line;
};

__device__ __forceinline__ void add_scaled(float4& sum, float scale, const float4& values) {
  sum = {fmaf(scale, values.x, sum.x), fmaf(scale, values.y, sum.y), fmaf(scale, values.z, sum.z),
         fmaf(scale, values.w, sum.w)};
}

__device__ __forceinline__ float4 fetch_weights(const Weights& weights, const Place& place, int tap, int in) {
  if (in >= place.group_in || place.column >= place.group_out) return {};
  if (weights.format == WeightFormat::plain) {
    const int64_t row = int64_t{tap} * weights.channels_in + place.group * place.group_in + in;
    return __ldg(static_cast<const float4*>(weights.values) + row * ceil_div(place.group_out, 4) +
                 place.column / 4);
  }
  const auto at = [&](int step) {
    return weight_at<float>(weights, tap, place.group, in, min(place.column + step, place.group_out - 1));
  };
  return {at(0), at(1), at(2), at(3)};
}

// One step's operands on their way from global to shared memory.
template <int kColumns>
struct Step {
  static constexpr int kQuads = kDepth / 4;
  static constexpr int kEdgesPerPass = kThreads / kQuads;
  static constexpr int kHeight = Tile<kColumns>::kHeight;

  uint4 inputs[kRows / kEdgesPerPass];
  float4 weights[kDepth / kHeight];

  __device__ __forceinline__ void fetch(const DirectConv& conv, const Place& place, const QuadReader& reader,
                                        const int* sources, int count, int tap, int first_in) {
#pragma unroll
    for (int pass = 0; pass < kRows / kEdgesPerPass; ++pass) {
      const int edge = pass * kEdgesPerPass + threadIdx.x / kQuads;
      if (edge < count) inputs[pass] = reader.fetch(sources[edge], first_in + threadIdx.x % kQuads * 4);
    }
#pragma unroll
    for (int pass = 0; pass < kDepth / kHeight; ++pass) {
      weights[pass] = fetch_weights(conv.weights, place, tap, first_in + pass * kHeight + place.line);
    }
  }

  __device__ __forceinline__ void stash(Tile<kColumns>& tile, const Place& place, const QuadReader& reader,
                                        int count) const {
#pragma unroll
    for (int pass = 0; pass < kRows / kEdgesPerPass; ++pass) {
      const int edge = pass * kEdgesPerPass + threadIdx.x / kQuads;
      if (edge < count) tile.inputs[edge][threadIdx.x % kQuads] = reader.widened(inputs[pass]);
    }
#pragma unroll
    for (int pass = 0; pass < kDepth / kHeight; ++pass) {
      tile.weights[pass * kHeight + place.line][place.lane] = weights[pass];
    }
  }
};

// Runs the shortest unrolled loop that covers `edges` edges a thread. Products past the tap's last edge come
// from stale inputs and are never used.
template <int kEdges, int kColumns>
__device__ __forceinline__ void multiply(const Tile<kColumns>& tile, const Place& place, int edges, int quads,
                                         float4* products) {
  if constexpr (kEdges < Tile<kColumns>::kEdgesPerThread) {
    if (edges > kEdges) return multiply<kEdges + (kEdges < 4 ? 1 : 2)>(tile, place, edges, quads, products);
  }
#pragma unroll 2
  for (int quad = 0; quad < quads; ++quad) {
    float4 weights[4];
#pragma unroll
    for (int in = 0; in < 4; ++in) weights[in] = tile.weights[quad * 4 + in][place.lane];
#pragma unroll
    for (int edge = 0; edge < kEdges; ++edge) {
      const float4 input = tile.inputs[edge * Tile<kColumns>::kHeight + place.line][quad];
      add_scaled(products[edge], input.x, weights[0]);
      add_scaled(products[edge], input.y, weights[1]);
      add_scaled(products[edge], input.z, weights[2]);
      add_scaled(products[edge], input.w, weights[3]);
    }
  }
}

// Adds the listed taps' products to the sums. Barriers part the taps, which fixes the order of additions.
template <int kColumns>
__device__ __forceinline__ void add_listed_taps(const DirectConv& conv, Tile<kColumns>& tile,
                                                const Place& place, int first_tap) {
  using Shape = Tile<kColumns>;
  const int warp_lane = threadIdx.x % 32;
  unsigned pending = __ballot_sync(kFullWarp, warp_lane < kListedTaps && tile.counts[warp_lane] > 0);
  if (pending == 0) return;

  const QuadReader reader(conv.input, conv.weights.channels_in, place.group_in, place.group);
  Step<kColumns> step{};
  const auto fetch = [&](int first_in) {
    const int list = __ffs(pending) - 1;
    step.fetch(conv, place, reader, tile.sources[list], tile.counts[list], first_tap + list, first_in);
  };
  fetch(0);
  while (pending != 0) {
    const int list = __ffs(pending) - 1;
    const int count = tile.counts[list];
    const int warp_first_line = (threadIdx.x - warp_lane) / Shape::kLanes;
    const int edges = (count - warp_first_line + Shape::kHeight - 1) / Shape::kHeight;
    float4 products[Shape::kEdgesPerThread] = {};
    for (int first_in = 0; first_in < place.group_in; first_in += kDepth) {
      __syncthreads();
      step.stash(tile, place, reader, count);
      __syncthreads();
      const bool last = first_in + kDepth >= place.group_in;
      if (last) pending &= pending - 1;
      if (pending != 0) fetch(last ? 0 : first_in + kDepth);
      const int quads = ceil_div(min(place.group_in - first_in, int{kDepth}), 4);
      if (edges > 0) multiply<1>(tile, place, edges, quads, products);
    }
#pragma unroll
    for (int index = 0; index < Shape::kEdgesPerThread; ++index) {
      const int edge = index * Shape::kHeight + place.line;
      if (edge < count) add_scaled(tile.sums[tile.targets[list][edge]][place.lane], 1, products[index]);
    }
  }
}

template <class Out>
__device__ __forceinline__ void write_quad(const DirectConv& conv, const Place& place, int row,
                                           const float4& sums) {
  auto* output = static_cast<Out*>(conv.output);
  const int channel = place.group * place.group_out + place.column;
  const int64_t offset = int64_t{row} * conv.weights.channels_out + channel;
  if (place.group_out % 4 == 0) {
    finish_pack(same_bits<Floats<4>>(sums), conv.epilogue, output, offset, channel);
    return;
  }
#pragma unroll 1
  for (int index = 0; index < min(4, place.group_out - place.column); ++index) {
    finish_pack(Floats<1>{{(&sums.x)[index]}}, conv.epilogue, output, offset + index, channel + index);
  }
}

template <int kColumns>
__global__ void __launch_bounds__(kThreads, 2) direct_conv_kernel(const DirectConv conv) {
  using Shape = Tile<kColumns>;
  extern __shared__ float4 shared[];
  auto& tile = *reinterpret_cast<Shape*>(shared);

  Place place;
  place.group_in = conv.weights.channels_in / conv.weights.groups;
  place.group_out = conv.weights.channels_out / conv.weights.groups;
  const int column_tiles = ceil_div(place.group_out, kColumns);
  place.group = blockIdx.y / column_tiles;
  place.lane = threadIdx.x % Shape::kLanes;
  place.line = threadIdx.x / Shape::kLanes;
  place.column = blockIdx.y % column_tiles * kColumns + place.lane * 4;
  const int first_row = blockIdx.x * kRows;

  for (int row = place.line; row < kRows; row += Shape::kHeight) tile.sums[row][place.lane] = {};
  for (int first_tap = 0; first_tap < conv.table.taps; first_tap += kListedTaps) {
    const int list = threadIdx.x / 32;
    int count = 0;
    if (first_tap + list < conv.table.taps) {
      count = list_tap_edges<kRows>(conv.table, first_tap + list, first_row, threadIdx.x % 32,
                                    [&](int edge, int source, int target) {
                                      tile.sources[list][edge] = source;
                                      tile.targets[list][edge] = static_cast<uint8_t>(target);
                                    });
    }
    if (threadIdx.x % 32 == 0) tile.counts[list] = count;
    __syncthreads();
    add_listed_taps(conv, tile, place, first_tap);
    __syncthreads();
  }

  if (place.column >= place.group_out) return;
#pragma unroll 1
  for (int row = place.line; row < min(int{kRows}, conv.table.rows - first_row); row += Shape::kHeight) {
    const float4& sums = tile.sums[row][place.lane];
    if (size_of(conv.dtype) == 4) {
      write_quad<float>(conv, place, first_row + row, sums);
    } else if (conv.dtype == Dtype::bf16) {
      write_quad<__nv_bfloat16>(conv, place, first_row + row, sums);
    } else {
      write_quad<__half>(conv, place, first_row + row, sums);
    }
  }
}

// `packed` describes the target.
template <class T>
__global__ void pack_weights_kernel(Weights weights, Weights packed, bool transposed, int64_t count,
                                    float* target) {
  const int64_t item = thread_item();
  if (item >= count) return;
  const int group_in = packed.channels_in / packed.groups;
  const int group_out = packed.channels_out / packed.groups;
  const int pitch = round_up(group_out, 4);
  const int out = static_cast<int>(item % pitch);
  const int row = static_cast<int>(item / pitch);
  const int channel = row % packed.channels_in;
  const int in = channel % group_in;
  target[item] = out < group_out ? weight_at<T>(weights, row / packed.channels_in, channel / group_in,
                                                transposed ? out : in, transposed ? in : out)
                                 : 0;
}

template <int kColumns>
void launch_direct(const DirectConv& conv, cudaStream_t stream) {
  const int groups = conv.weights.groups;
  const dim3 blocks(ceil_div(conv.table.rows, kRows),
                    groups * ceil_div(conv.weights.channels_out / groups, kColumns));
  launch(direct_conv_kernel<kColumns>, {blocks, dim3(kThreads), sizeof(Tile<kColumns>)}, stream, conv);
}

}  // namespace

Weights direct_weights(const Weights& weights, bool transposed, const float* packed) {
  return {packed, weights.taps, transposed ? weights.channels_out : weights.channels_in,
          transposed ? weights.channels_in : weights.channels_out, weights.groups};
}

size_t direct_weights_bytes(const Weights& weights, bool transposed) {
  const Weights packed = direct_weights(weights, transposed, nullptr);
  return sizeof(float) * packed.taps * packed.channels_in * round_up(packed.channels_out / packed.groups, 4);
}

void pack_direct_weights(Dtype dtype, const Weights& weights, bool transposed, float* packed,
                         cudaStream_t stream) {
  const auto count = static_cast<int64_t>(direct_weights_bytes(weights, transposed) / sizeof(float));
  with_storage(dtype, [&](auto type) {
    launch(pack_weights_kernel<decltype(type)>, grid_for(count), stream, weights,
           direct_weights(weights, transposed, nullptr), transposed, count, packed);
  });
}

void direct_conv(const DirectConv& conv, int tile, cudaStream_t stream) {
  if (tile == 32) return launch_direct<32>(conv, stream);
  launch_direct<64>(conv, stream);
}

}  // namespace latticebench::kernels
