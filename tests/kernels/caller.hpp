#pragma once

#include <latticebench/conv.hpp>

#include "harness/device_operands.hpp"
#include "reference/check.hpp"
#include "variants/plan_context.hpp"

namespace lb::test {

// Null, after a visible skip, if this machine has none.
std::unique_ptr<Device> open_library_device();

// Distinct rows in no order, in two batch items, a third of a cube.
SharedRows scattered_rows(int count, uint64_t seed = 1);

std::vector<std::byte> bytes_at(Device& device, latticebench::Array array);

// A layer with numbers for its padding, and the support that a sweep would give it.
Layer layer_of(Op op, Pass pass, Dtype dtype, int channels, int kernel = 3, int stride = 1);

// A problem as a program would hand it to the library: rows on the device, the output's found by the library,
// and nothing known about edges.
class Caller {
 public:
  Caller(Device& device, const reference::Posed& posed);

  latticebench::Stream stream() const { return context_.stream(); }
  const latticebench::Sites& sites() const { return sites_; }
  // The inputs, poisoned outputs, and packed weights and a workspace for this plan.
  latticebench::Arrays arrays_for(const latticebench::Conv& conv);
  latticebench::Array allocate(size_t bytes);
  // Of the outputs against the reference; empty if they agree and no guard band is damaged.
  std::string mismatch(const latticebench::Conv& conv);
  // Builds the map in the caller's memory, packs and runs.
  std::string mismatch_of_run(const latticebench::Conv& conv);

 private:
  Device* device_;
  Operands host_inputs_;
  std::shared_ptr<const reference::Answer> answer_;
  harness::DeviceOperands inputs_, outputs_;
  ProductStore store_;
  PlanContext context_;
  latticebench::Sites sites_;
  std::vector<Buffer> buffers_;
};

}  // namespace lb::test
