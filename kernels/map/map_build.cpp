#include <latticebench/map_build.hpp>

#include "kernels/common/types.hpp"
#include "kernels/map/build_order.hpp"
#include "kernels/plan/task.hpp"

namespace latticebench {
namespace kernels {

#ifndef LATTICEBENCH_CPU_ONLY

// Streams that fork from the caller's, and an event for the end of each job.
class Lanes {
 public:
  explicit Lanes(const BuildOrder& order) : fork_(new_event()) {
    for (int lane = 0; lane < order.lanes; ++lane) {
      cudaStream_t stream = nullptr;
      check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
      streams_.emplace_back(stream, cudaStreamDestroy);
    }
    while (ends_.size() < order.jobs.size()) ends_.push_back(new_event());
  }

  void start(const BuildOrder& order, Stream stream) const {
    check(cudaEventRecord(fork_.get(), stream), "starting the maps");
    for (const auto& lane : streams_)
      check(cudaStreamWaitEvent(lane.get(), fork_.get()), "starting the maps");
    for (size_t index = 0; index < order.jobs.size(); ++index) {
      const BuildOrder::Job& job = order.jobs[index];
      Stream lane = streams_[job.lane].get();
      await(job.awaited, lane);
      job.part->build(lane);
      check(cudaEventRecord(ends_[index].get(), lane), "building a map");
    }
  }

  void await(const std::vector<int>& jobs, Stream stream) const {
    for (const int job : jobs) check(cudaStreamWaitEvent(stream, ends_[job].get()), "awaiting a map");
  }

 private:
  using Event = std::shared_ptr<CUevent_st>;

  static Event new_event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
    return {event, cudaEventDestroy};
  }

  Event fork_;
  std::vector<std::shared_ptr<CUstream_st>> streams_;
  std::vector<Event> ends_;
};

#else

struct Lanes {
  explicit Lanes(const BuildOrder& /*order*/) {}
  void start(const BuildOrder& /*order*/, Stream /*stream*/) const {}
  void await(const std::vector<int>& /*jobs*/, Stream /*stream*/) const {}
};

#endif

// More gain nothing on a network of five levels.
constexpr int kMostLanes = 8;

}  // namespace kernels

struct MapBuild::State {
  kernels::BuildOrder order;
  std::optional<kernels::Lanes> lanes{};  // none on the CPU
};

MapBuild::MapBuild(const std::vector<Map>& maps, DeviceKind device)
    : state_(std::make_shared<State>(State{{maps, kernels::kMostLanes}})) {
  kernels::require_built(device);
  if (device == DeviceKind::cuda) state_->lanes.emplace(state_->order);
}

void MapBuild::start(Stream stream) {
  if (state_->lanes) return state_->lanes->start(state_->order, stream);
  for (const kernels::BuildOrder::Job& job : state_->order.jobs) job.part->build(stream);
}

void MapBuild::await(size_t index, Stream stream) {
  const auto& awaited = state_->order.awaited_by_map;
  if (index >= awaited.size()) throw std::invalid_argument("the index is past the last map");
  if (state_->lanes) state_->lanes->await(awaited[index], stream);
}

}  // namespace latticebench
