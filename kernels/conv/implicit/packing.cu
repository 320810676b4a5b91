#include "kernels/conv/implicit/packing.hpp"

#include "kernels/common/thirds.cuh"
#include "kernels/parameters/transfer.cuh"

namespace latticebench::kernels {
namespace {

// Both sources give zeros past their channels and between their groups. run_at() gives the weights that
// follow one along the channels that are adjacent in memory, if they are 16 aligned bytes as they are wanted.
template <class Bits>
struct PlainSource {
  using Value = Bits;
  static constexpr int kRun = 16 / sizeof(Bits);

  Weights weights;

  __device__ bool has_adjacent_outputs() const { return true; }

  __device__ const Bits* row_at(int tap, int in) const {
    return static_cast<const Bits*>(weights.values) +
           (int64_t{tap} * weights.channels_in + in) * (weights.channels_out / weights.groups);
  }

  __device__ Bits at(int tap, int in, int out) const {
    if (in >= weights.channels_in || out >= weights.channels_out) return 0;
    if (weights.groups == 1) return row_at(tap, in)[out];
    const int group_in = weights.channels_in / weights.groups,
              group_out = weights.channels_out / weights.groups;
    return in / group_in == out / group_out ? row_at(tap, in)[out % group_out] : 0;
  }

  __device__ const Bits* run_at(int tap, int in, int out) const {
    const bool is_whole = weights.groups == 1 && weights.channels_out % kRun == 0;
    return is_whole && in < weights.channels_in && out < weights.channels_out ? row_at(tap, in) + out
                                                                              : nullptr;
  }

  __device__ void do_the_rest() const {}
};

template <class T>
struct FrameworkSource {
  using Value = T;
  static constexpr int kRun = 16 / sizeof(T);

  Transfer transfer;
  bool has_runs;

  __device__ bool has_adjacent_outputs() const { return transfer.places.order == WeightOrder::taps_in_out; }

  // Negative where there is no weight.
  __device__ int64_t place_of(int tap, int in, int out) const {
    const WeightPlaces& places = transfer.places;
    if (places.group_out != places.channels) in -= out / places.group_out * places.group_in;
    const bool is_inside = out < places.channels && in >= 0 && in < places.group_in;
    return is_inside ? places.in_framework(out, tap * places.group_in + in) : -1;
  }

  __device__ T at(int tap, int in, int out) const {
    const int64_t place = place_of(tap, in, out);
    return from_float<T>(place < 0 ? 0 : read_value(transfer.source, place));
  }

  __device__ const T* run_at(int tap, int in, int out) const {
    const int64_t place = has_runs ? place_of(tap, in, out) : -1;
    return place < 0 ? nullptr : static_cast<const T*>(transfer.source.values) + place;
  }

  __device__ void do_the_rest() const {
    if (blockIdx.y != 0 || blockIdx.z != 0) return;
    for (int64_t channel = thread_item(); channel < transfer.places.channels;
         channel += gridDim.x * blockDim.x)
      transfer_channel(transfer, static_cast<int>(channel), read_value, write_value);
  }
};

// The summed channel of a column's value, of which a word holds `per_word`.
__device__ __forceinline__ int summed_channel(const WeightTiling& tiling, int value, int per_word) {
  const int word = value / per_word;
  return tiling.dealt_words ? (word / 16 * 16 + word % 4 * 4 + word / 4 % 4) * per_word + value % per_word
                            : value;
}

// A thread per 16 bytes of the dtype; blockIdx.y is the tap and blockIdx.z the column block.
template <class Source>
__global__ void pack_chunks(Source source, Packing packing, uint4* packed) {
  using Value = typename Source::Value;
  using Chunk = Pack<Value, Source::kRun>;
  constexpr bool kInThirds = std::is_same_v<Value, float>;
  constexpr int kPerWord = kInThirds ? 2 : 4 / sizeof(Value);
  await_previous_kernel();
  source.do_the_rest();
  const WeightTiling& tiling = packing.tiling;
  const int panel_chunks = tiling.panel_bytes / 16, row_chunks = packing.panels * panel_chunks;
  const int item = static_cast<int>(thread_item()), taps = gridDim.y;
  if (item >= row_chunks * tiling.columns) return;
  // Adjacent threads read adjacent weights.
  const bool sums_adjacent = packing.transposed == source.has_adjacent_outputs();
  const int column = sums_adjacent ? item / row_chunks : item % tiling.columns;
  const int chunk = sums_adjacent ? item % row_chunks : item / tiling.columns;
  const int channel = blockIdx.z * tiling.columns + channel_of_column(column, packing.run);
  const int tap = packing.mirrored ? taps - 1 - blockIdx.y : blockIdx.y;

  const int first = chunk * Source::kRun;
  const Value* run = nullptr;
  if (sums_adjacent && !tiling.dealt_words)
    run = packing.transposed ? source.run_at(tap, channel, first) : source.run_at(tap, first, channel);
  Chunk values;
  if (run != nullptr) {
    values = *reinterpret_cast<const Chunk*>(run);
  } else {
#pragma unroll
    for (int i = 0; i < Source::kRun; ++i) {
      const int summed = summed_channel(tiling, first + i, kPerWord);
      values.values[i] =
          packing.transposed ? source.at(tap, channel, summed) : source.at(tap, summed, channel);
    }
  }
  const int64_t panel = (int64_t{blockIdx.z} * taps + blockIdx.y) * packing.panels + chunk / panel_chunks;
  int place = chunk % panel_chunks;
  if constexpr (kInThirds) {
    if (tiling.swizzled) place = swizzled_chunk(tiling.panel_bytes / 2, column, place / 2) * 2 + place % 2;
    uint2 thirds[kThirds];
    thirds_of(same_bits<float4>(values), thirds);
#pragma unroll
    for (int third = 0; third < kThirds; ++third) {
      reinterpret_cast<uint2*>(
          packed)[((panel * kThirds + third) * tiling.columns + column) * panel_chunks + place] =
          thirds[third];
    }
    float* const plain = reinterpret_cast<float*>(packed + packing.tiled_bytes(taps) / sizeof(uint4));
#pragma unroll
    for (int i = 0; i < Source::kRun; ++i) {
      const int summed = summed_channel(tiling, first + i, kPerWord);
      if (summed < packing.plain_depth && channel < packing.plain_width)
        plain[(int64_t{blockIdx.y} * packing.plain_depth + summed) * packing.plain_width + channel] =
            values.values[i];
    }
  } else {
    if (tiling.swizzled) place = swizzled_chunk(tiling.panel_bytes, column, place);
    reinterpret_cast<Chunk*>(packed)[(panel * tiling.columns + column) * panel_chunks + place] = values;
  }
}

template <class Source>
void pack_from(const Source& source, int taps, const Packing& packing, void* packed, cudaStream_t stream) {
  Grid grid = grid_for(packing.tap_bytes() / 16, 128);
  grid.blocks.y = taps;
  grid.blocks.z = packing.column_blocks;
  launch_early(pack_chunks<Source>, grid, stream, source, packing, static_cast<uint4*>(packed));
}

}  // namespace

void pack_weights(Dtype dtype, const Weights& weights, const Packing& packing, void* packed,
                  cudaStream_t stream) {
  const auto pack = [&](auto bits) {
    pack_from(PlainSource<decltype(bits)>{weights}, weights.taps, packing, packed, stream);
  };
  if (dtype == Dtype::fp32) return pack(float{});
  size_of(dtype) == 1 ? pack(uint8_t{}) : size_of(dtype) == 2 ? pack(uint16_t{}) : pack(uint32_t{});
}

void pack_parameters(const Transfer& transfer, const Packing& packing, void* packed, cudaStream_t stream) {
  const WeightPlaces& places = transfer.places;
  const int adjacent = places.order == WeightOrder::taps_in_out ? places.group_out : places.group_in;
  const bool has_runs = transfer.source.element == transfer.element && adjacent % 8 == 0 &&
                        reinterpret_cast<uintptr_t>(transfer.source.values) % 16 == 0;
  const auto pack = [&](auto type) {
    pack_from(FrameworkSource<decltype(type)>{transfer, has_runs}, places.terms / places.group_in, packing,
              packed, stream);
  };
  if (transfer.element == Element::f32) return pack(float{});
  transfer.element == Element::f16 ? pack(__half{}) : pack(__nv_bfloat16{});
}

}  // namespace latticebench::kernels
