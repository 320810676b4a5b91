#pragma once

#include <map>
#include <optional>
#include <vector>

#include "harness/fill_data.hpp"
#include "harness/tape.hpp"

namespace lb::harness {

// What all the variants of one problem share.
class CaseData {
 public:
  CaseData(Device& device, reference::Posed posed, uint64_t seed);
  CaseData(const CaseData&) = delete;
  CaseData& operator=(const CaseData&) = delete;

  // A forward problem and its one_shot twin have the same fills and answers.
  bool serves(const Problem& problem) const;

  const std::vector<reference::Fill>& fills() const { return kinds_; }
  FillData& fill(reference::Fill fill, const Numerics& numerics);
  // Every fill is copied into the same buffers, so that an address tells a variant nothing.
  DeviceOperands& inputs();
  DeviceOperands& outputs();
  const Tape& tape();
  // After a variant misbehaved, nothing on the device can be trusted.
  void release_device_memory();

 private:
  Device* device_;
  reference::Posed posed_;
  uint64_t seed_;
  std::vector<reference::Fill> kinds_ = reference::fills_of(posed_.problem);
  std::map<std::pair<reference::Fill, int>, FillData> fills_;
  std::optional<DeviceOperands> inputs_, outputs_;
  std::optional<Tape> tape_;
};

}  // namespace lb::harness
