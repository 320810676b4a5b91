#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "harness/ready_plan.hpp"
#include "reference/pose.hpp"

namespace lb::test {

// Null, after a visible skip, if this machine has none.
std::unique_ptr<Device> open_tested_device();

// A forward layer whose right answer is written out.
struct Example {
  Layer layer = bare_layer();
  reference::Sites sites;
  std::vector<double> features;
  std::vector<double> output;       // empty if only the repeatability of its bits is known
  std::vector<Coord> output_rows;   // empty if they are the input's
  std::vector<double> weights;      // empty for all ones
  std::optional<Dtype> only_dtype;  // otherwise each one that holds the inputs exactly
  int runs = 1;
};

// Runs the device's variants, each in all its configurations. Without a device every call does nothing.
// Map products are kept from call to call, as in a sweep.
class EveryVariant {
 public:
  Device* device() const { return device_.get(); }

  // On the reference too. Narrow layers also run as copies side by side, to reach the kernels for wider ones.
  void expect(const Example& example);
  // The example's window in the other passes, in the pools and as a map, against the reference.
  void check_relatives(const Example& example);
  // Of the variants whose names start so. Returns how many plans there were.
  int for_each_plan(const Problem& problem, const std::function<void(harness::ReadyPlan&)>& test,
                    std::string_view prefix = {});

 private:
  int expect_as_is(const Example& example);

  std::unique_ptr<Device> device_ = open_tested_device();
  VariantList variants_ = builtin_variants();
  ProductStore store_;
  reference::Poser poser_;
};

}  // namespace lb::test
