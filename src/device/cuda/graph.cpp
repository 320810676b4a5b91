#include "device/cuda/graph.hpp"

#include <exception>

#include "core/text.hpp"

namespace lb::cuda {
namespace {

using OwnedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;

OwnedGraph capture(cudaStream_t stream, const std::function<void()>& enqueue) {
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "starting a graph capture");
  std::exception_ptr failure;
  try {
    enqueue();
  } catch (...) {
    failure = std::current_exception();
  }
  const cudaError_t launched = cudaGetLastError();
  cudaGraph_t graph = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &graph);
  if (ended == cudaErrorStreamCaptureInvalidated || ended == cudaErrorStreamCaptureUnjoined) {
    cudaGetLastError();
    throw WrongAnswer(
        text("capturing a graph: {}; work must end on the given stream, and a plan must declare it if it "
             "waits or allocates",
             cudaGetErrorString(ended)));
  }
  require(ended, "capturing a graph");
  OwnedGraph owned(graph);
  if (failure) std::rethrow_exception(failure);
  require(launched, "launching into a graph");
  return owned;
}

}  // namespace

Graph::Graph(cudaStream_t stream, const std::function<void()>& enqueue) : stream_(stream) {
  const OwnedGraph graph = capture(stream, enqueue);
  // Work that went to another stream is not in the graph. It must not land later and pass for the graph's.
  require(cudaDeviceSynchronize(), "running a kernel");
  size_t nodes = 0;
  require(cudaGraphGetNodes(graph.get(), nullptr, &nodes), "counting a graph's nodes");
  if (nodes == 0) return;
  cudaGraphExec_t executable = nullptr;
  require(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "instantiating a graph");
  executable_.reset(executable);
  require(cudaGraphUpload(executable, stream), "uploading a graph");
}

void Graph::launch() const {
  if (executable_) require(cudaGraphLaunch(executable_.get(), stream_), "launching a graph");
}

}  // namespace lb::cuda
