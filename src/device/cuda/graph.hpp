#pragma once

#include <functional>

#include "device/cuda/handles.hpp"

namespace lb::cuda {

// Work that is captured once and replayed with one launch.
class Graph {
 public:
  // If this throws, the capture has ended and the stream takes work again.
  Graph(cudaStream_t stream, const std::function<void()>& enqueue);

  void launch() const;

 private:
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;  // null if nothing was enqueued
};

}  // namespace lb::cuda
