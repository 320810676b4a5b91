#include "kernels/common/launch.cuh"
#include "kernels/parameters/transfer.cuh"

namespace latticebench::kernels {
namespace {

constexpr int kTile = 32;
constexpr int kTileLanes = 8;

// A block turns a tile of channels by terms over in shared memory, so that it reads and writes runs.
__global__ void transfer_tiles(Transfer transfer) {
  __shared__ float tile[kTile][kTile + 1];
  await_previous_kernel();
  const WeightPlaces& places = transfer.places;
  const int first_term = blockIdx.x * kTile, first_channel = blockIdx.y * kTile;
  const auto for_places = [&](bool of_library, auto visit) {
#pragma unroll
    for (int step = 0; step < kTile; step += kTileLanes) {
      const int row = of_library ? threadIdx.x : threadIdx.y + step;
      const int column = of_library ? threadIdx.y + step : threadIdx.x;
      const int channel = first_channel + row, term = first_term + column;
      if (channel >= places.channels || term >= places.terms) continue;
      visit(tile[row][column],
            of_library ? places.in_library(channel, term) : places.in_framework(channel, term));
    }
  };
  for_places(transfer.exports, [&](float& held, int64_t at) { held = read_value(transfer.source, at); });
  __syncthreads();
  for_places(!transfer.exports,
             [&](float held, int64_t at) { write_value(transfer.target, transfer.element, at, held); });

  const int channel = first_channel + threadIdx.x;
  if (blockIdx.x == 0 && threadIdx.y == 0 && channel < places.channels)
    transfer_channel(transfer, channel, read_value, write_value);
}

}  // namespace

void transfer_on_gpu(const Transfer& transfer, cudaStream_t stream) {
  const dim3 blocks(ceil_div(transfer.places.terms, kTile), ceil_div(transfer.places.channels, kTile));
  launch_early(transfer_tiles, {blocks, dim3(kTile, kTileLanes)}, stream, transfer);
}

}  // namespace latticebench::kernels
