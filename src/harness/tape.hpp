#pragma once

#include <vector>

#include "harness/device_operands.hpp"

namespace lb::harness {

// Gives each launch inputs that it has never seen, at no cost between launches.
//
// The features, the residual and the output gradient each lie on a tape: the real fill, with more of its
// numbers on either side. A stretch of the tape is copied to a stage that is a little longer than the
// operand, and each launch reads the stage at another position. All its values then differ from the last
// launch's, while the cache holds the same lines. One window of the tape is the real fill, so one launch of a
// run can be checked.
class Tape {
 public:
  // A run may end at any of the first positions, and have a whole sample and a lead-in before that.
  static constexpr int kLastPositions = 64;
  static constexpr int kPositions = kLastPositions + kMostLaunchesPerSample + 1;

  Tape(Device& device, const Layer& layer, const Operands& real, const DeviceOperands& uploaded);

  void aim(Arrays& arrays, int position) const;
  // No position shows the real fill.
  void stage_unseen(Random& random) const;
  void stage_real(int position) const;
  // Writes a window that is not the real fill over the operands in `inputs`.
  void copy_unseen(const DeviceOperands& inputs, Random& random) const;
  NamedBuffers stages() const;

 private:
  struct Track {
    Role role;
    Buffer tape;
    Buffer stage;
  };
  void copy(const Track& track, size_t offset, const Buffer& target) const;

  Device* device_;
  std::vector<Track> tracks_;
};

}  // namespace lb::harness
