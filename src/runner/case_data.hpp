#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "reference/check.hpp"
#include "runner/device_operands.hpp"

namespace lb::runner {

using SharedOperands = std::shared_ptr<const Operands>;

// One fill of one problem. Its upload and its answer are each made on first use.
class FillData {
 public:
  FillData(Device& device, const reference::Posed& posed, reference::Fill fill, Operands inputs)
      : device_(&device), posed_(&posed), fill_(fill), inputs_(std::move(inputs)) {}

  reference::Fill fill() const { return fill_; }
  const Operands& inputs() const { return inputs_; }
  const DeviceOperands& uploaded();
  void release_device_memory() { uploaded_.reset(); }

  // Outputs with the same bits as some that passed lately under the same numerics get that verdict again.
  reference::Verdict judge(const SharedOperands& outputs, const Numerics& numerics);
  // After judge(): why agreeing on this fill proves little.
  const std::optional<std::string>& weakness() const { return weakness_; }

 private:
  struct Passed {
    SharedOperands outputs;
    Numerics numerics;
    reference::Verdict verdict;
  };

  Device* device_;
  const reference::Posed* posed_;
  reference::Fill fill_;
  Operands inputs_;
  std::optional<DeviceOperands> uploaded_;
  std::shared_ptr<const reference::Answer> answer_;
  std::optional<std::string> weakness_;
  std::deque<Passed> passed_;
};

// What all the variants of one problem share.
class CaseData {
 public:
  CaseData(Device& device, reference::Posed posed, uint64_t seed);
  CaseData(const CaseData&) = delete;
  CaseData& operator=(const CaseData&) = delete;

  // A forward problem and its one_shot twin have the same fills and answers.
  bool serves(const Problem& problem) const;

  FillData& fill(reference::Fill fill, const Numerics& numerics);
  DeviceOperands& outputs();
  SharedOperands download_outputs();
  // After a variant misbehaved, nothing on the device can be trusted.
  void release_device_memory();

 private:
  Device* device_;
  reference::Posed posed_;
  uint64_t seed_;
  std::map<std::pair<reference::Fill, int>, FillData> fills_;
  std::optional<DeviceOperands> outputs_;
  std::vector<std::shared_ptr<Operands>> staging_;
};

}  // namespace lb::runner
