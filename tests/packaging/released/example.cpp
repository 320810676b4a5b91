// A submanifold layer and a strided one on a solid block of cells, checked by counting neighbours.
#include <cstdio>
#include <exception>
#include <latticebench/conv.hpp>
#include <latticebench/tuning.hpp>
#include <memory>
#include <stdexcept>
#include <vector>

// Written by: latticebench export TABLE -o tuning_table.hpp
#if __has_include("tuning_table.hpp")
#include "tuning_table.hpp"
#define CHOOSE(layer, sites) latticebench::choose(latticebench_tuning::kEntries, layer, sites)
#else
#define CHOOSE(layer, sites) latticebench::Choice()
#endif

namespace {

constexpr int kEdge = 16;
constexpr int kChannels = 32;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

using Memory = std::unique_ptr<void, cudaError_t (*)(void*)>;

Memory allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

template <class T>
Memory upload(const std::vector<T>& values) {
  Memory memory = allocate(values.size() * sizeof(T));
  check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return memory;
}

// With features and weights of one, each output is its row's edges times the input channels.
long count_edges(const latticebench::Layer& layer, const latticebench::Sites& sites, int taps) {
  const latticebench::Conv conv(layer, sites, CHOOSE(layer, sites));
  std::vector<float> sums(static_cast<size_t>(sites.output.count) * kChannels);
  const Memory features = upload(std::vector<float>(static_cast<size_t>(sites.input.count) * kChannels, 1));
  const Memory weights = upload(std::vector<float>(static_cast<size_t>(taps) * kChannels * kChannels, 1));
  const Memory output = allocate(sums.size() * sizeof(float));
  const Memory map = allocate(conv.map_bytes());
  const Memory packed = allocate(conv.packed_bytes());
  const Memory workspace = allocate(conv.workspace_bytes());

  cudaStream_t stream = cudaStreamLegacy;
  conv.build_map(map.get(), stream);
  conv.pack(weights.get(), packed.get(), stream);
  conv.run(map.get(), packed.get(), features.get(), nullptr, output.get(), workspace.get(), stream);

  check(cudaMemcpy(sums.data(), output.get(), sums.size() * sizeof(float), cudaMemcpyDeviceToHost));
  double total = 0;
  for (const float sum : sums) total += sum;
  const auto edges = static_cast<long>(total / kChannels / kChannels);
  std::printf("%s %s: %ld edges\n", conv.choice().variant.c_str(), conv.choice().config.c_str(), edges);
  return edges;
}

bool run_layers() {
  std::vector<int4> cells(size_t{kEdge} * kEdge * kEdge);
  const int count = static_cast<int>(cells.size());
  for (int i = 0; i < count; ++i) cells[i] = {0, i / kEdge / kEdge, i / kEdge % kEdge, i % kEdge};
  const Memory coords = upload(cells);
  const latticebench::Rows fine{static_cast<const int4*>(coords.get()), count};

  latticebench::Layer layer;
  layer.channels_in = layer.channels_out = kChannels;
  layer.dtype = latticebench::Dtype::tf32;
  constexpr long kEdgesPerAxis = 3 * kEdge - 2;
  if (count_edges(layer, {fine, fine, 24}, 27) != kEdgesPerAxis * kEdgesPerAxis * kEdgesPerAxis) return false;

  layer.window = {{2, 2, 2}, {2, 2, 2}, {0, 0, 0}, {1, 1, 1}};
  const Memory coarse_coords = allocate(count * sizeof(int4));
  const Memory scratch = allocate(latticebench::output_rows_scratch_bytes(count));
  auto* coarse = static_cast<int4*>(coarse_coords.get());
  const int coarse_count = find_output_rows(layer, fine, coarse, count, scratch.get(), cudaStreamLegacy);
  return count_edges(layer, {fine, {coarse, coarse_count}, 8}, 8) == count;
}

}  // namespace

int main() try { return run_layers() ? 0 : 1; } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
