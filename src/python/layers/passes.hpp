#pragma once

#include <map>
#include <mutex>
#include <string>

#include "python/layers/choice.hpp"

// Each pass gives the names of the kernels that it ran.
namespace latticebench::layers {

// A convolution's parameters as one kernel reads them.
struct ReadyWeights {
  std::string kernel;
  Dtype dtype = Dtype::fp32;
  std::shared_ptr<void> memory;
  Arrays arrays;
};

// The latest for each stream, which then never waits for another's packing.
class KeptWeights {
 public:
  ReadyWeights ready_for(const Cloud& cloud, const Layer& layer, const Conv& conv,
                         const Parameters& parameters);

 private:
  std::mutex mutex_;
  std::map<Stream, ReadyWeights> latest_;
};

void build_map(Cloud& cloud, const Link& link, const Operator& op, bool deterministic);

std::string forward(Cloud& cloud, const Link& link, const Operator& op, const void* features,
                    const void* residual, void* output, bool deterministic);

// dgrad's kernel, a newline, and wgrad's.
std::string backward(Cloud& cloud, const Link& link, const Operator& op, const Gradients& gradients,
                     bool deterministic);

}  // namespace latticebench::layers
