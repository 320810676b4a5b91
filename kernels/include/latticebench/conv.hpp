#pragma once

#ifndef LATTICEBENCH_CPU_ONLY
#include <cuda_runtime_api.h>
#endif

#include <latticebench/arrays.hpp>
#include <latticebench/maps.hpp>
#include <latticebench/numerics.hpp>
#include <latticebench/parameters.hpp>
#include <latticebench/variants.hpp>
#include <memory>
#include <optional>

// Sparse convolutions, pools and voxel operators on the caller's stream and memory. A bad layer or array is a
// std::invalid_argument that names the cause; other errors are std::exception too.
namespace latticebench {

struct Traits {
  bool deterministic = true;  // the same bits on every run
  bool map_waits = false;     // build_map waits for the stream, and so does a run that is given no Map
  Numerics numerics;
};

// One pass of one layer on one set of sites, planned for the CPU or the current GPU. It holds no device
// memory and never changes, so threads and streams can share it.
class Conv {
 public:
  // The built-in rule chooses if `preferred` is empty or cannot run this layer here.
  Conv(const Layer& layer, const Sites& sites, const Choice& preferred = {});

  const Choice& choice() const;
  const Traits& traits() const;
  size_t map_bytes() const;
  size_t packed_bytes() const;
  size_t workspace_bytes() const;

  // Once per sites, either in map_bytes() of the caller's memory, or from the parts that `maps` has or
  // builds.
  Map build_map(Array map, Stream stream) const;
  Map build_map(Maps& maps) const;
  // Whether a map that `other` built serves this layer too.
  bool shares_map_with(const Conv& other) const;

  // Once per weights. Reads the weights, with their scales and offsets, and writes `packed`.
  void pack(const Arrays& arrays, Stream stream) const;
  void pack(Array weights, Array packed, Stream stream) const;
  // The same from a framework's own order and element types; not for fp8 or quantised weights. Also writes
  // the pass's `bias`, `channel_scale` and `channel_shift`, and uses `weights` as scratch memory.
  size_t parameter_scratch_bytes() const;
  void pack_parameters(const Parameters& parameters, const Arrays& arrays, Stream stream) const;

  // Writes every element of the pass's outputs. Of the weights it needs `packed` alone, unless they are
  // quantised or the pass is a normalised wgrad.
  void run(const Map& map, const Arrays& arrays, Stream stream) const;
  // Features to output or, for dgrad, the output's gradient to the features'. `bias` may be null.
  void run(Array map, Array packed, Array source, Array bias, Array target, Array workspace,
           Stream stream) const;

  // With padding and absent neighbours counted; none if only the useful ones are done. Waits for the stream.
  std::optional<double> executed_flop(const Map& map, Stream stream) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace latticebench
