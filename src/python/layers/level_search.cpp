#include "python/layers/level_search.hpp"

#ifndef LATTICEBENCH_CPU_ONLY
#include <map>

#include "device/cuda/handles.hpp"
#endif

namespace latticebench::layers {
namespace {

#ifndef LATTICEBENCH_CPU_ONLY

// A stream that follows all that the cloud's has now. PyTorch's memory is free in that order, too.
Stream forked_stream(const Cloud& cloud) {
  static std::mutex mutex;
  static std::map<std::pair<int, Stream>, Stream> sides;  // never destroyed, as PyTorch's own
  const std::lock_guard lock(mutex);
  Stream& side = sides[{cloud.ordinal, cloud.stream}];
  // The host will wait for it, so it goes before the layers.
  constexpr int kUrgent = -1;
  if (side == nullptr)
    lb::cuda::require(cudaStreamCreateWithPriority(&side, cudaStreamNonBlocking, kUrgent), "making a stream");
  const lb::cuda::OwnedEvent fork = lb::cuda::make_event(cudaEventDisableTiming);
  lb::cuda::require(cudaEventRecord(fork.get(), cloud.stream), "forking a stream");
  lb::cuda::require(cudaStreamWaitEvent(side, fork.get()), "forking a stream");
  return side;
}

#else

Stream forked_stream(const Cloud& cloud) { return cloud.stream; }

#endif

std::vector<Level> levels_of(std::span<const WantedRows> wanted) {
  std::vector<Level> levels;
  levels.reserve(wanted.size());
  for (const auto& [geometry, extent, capacity, output] : wanted) {
    Layer layer{
        .window = geometry.window(), .transposed = geometry.is_transposed, .support = geometry.support};
    layer.window.extent = extent;
    levels.push_back({layer, output, capacity});
  }
  return levels;
}

}  // namespace

LevelSearch::LevelSearch(const Cloud& cloud, std::span<const WantedRows> wanted, const Rows& source)
    : device_(cloud.device),
      levels_(levels_of(wanted)),
      scratch_(cloud.allocate(levels_scratch_bytes(levels_))),
      stream_(device_ == DeviceKind::cuda ? forked_stream(cloud) : nullptr) {
  enqueue_levels(levels_, source, scratch_.get(), stream_.get());
}

void LevelSearch::Drain::operator()([[maybe_unused]] Stream stream) const {
#ifndef LATTICEBENCH_CPU_ONLY
  cudaStreamSynchronize(stream);
#endif
}

std::vector<int> LevelSearch::counts() const {
  return read_levels(levels_, device_, scratch_.get(), stream_.get());
}

}  // namespace latticebench::layers
