#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "python/layers/choice.hpp"

// Each pass gives the names of the kernels that it ran.
namespace latticebench::layers {

// A convolution's parameters as one kernel reads them.
struct ReadyWeights {
  std::shared_ptr<void> memory;
  Arrays arrays;
};

// Of one Operator: the latest for each stream, which then never waits for another's packing.
class KeptWeights {
 public:
  ReadyWeights ready_for(const Cloud& cloud, const Layer& layer, const Conv& conv,
                         const Parameters& parameters);

 private:
  struct Kept {
    Choice kernel;
    ReadyWeights weights;
  };

  std::mutex mutex_;
  std::map<Stream, Kept> latest_;
};

std::string forward(Cloud& cloud, const Link& link, const Operator& op, const void* features, NormState norm,
                    void* output, bool deterministic);

// Builds all the steps' maps, and then runs them. `given` holds the `inputs` and then each step's output.
// Gives a line for each step.
std::string run_steps(Cloud& cloud, std::span<const Step> steps, const Link* links, const Value* given,
                      int inputs, bool deterministic);

// dgrad's kernel, a newline, and wgrad's.
std::string backward(Cloud& cloud, const Link& link, const Operator& op, Gradients gradients,
                     bool deterministic);

}  // namespace latticebench::layers
