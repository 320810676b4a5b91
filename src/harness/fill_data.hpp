#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "harness/device_operands.hpp"
#include "reference/check.hpp"

namespace lb::harness {

// One fill of one problem, and the judge of outputs on it. Its upload and its answer are made on first use.
class FillData {
 public:
  FillData(Device& device, const reference::Posed& posed, reference::Fill fill, Operands inputs)
      : device_(&device), posed_(&posed), fill_(fill), inputs_(std::move(inputs)) {}

  reference::Fill fill() const { return fill_; }
  const Operands& inputs() const { return inputs_; }
  // No variant sees this copy.
  const DeviceOperands& uploaded();
  const reference::Answer& answer();
  void release_device_memory();

  // Whether the outputs, which have this digest, can be seen to pass without a download.
  bool passes_in_place(const DeviceOperands& outputs, uint64_t digest, const Numerics& numerics);
  // The last word, with the size of the error.
  reference::Verdict judge(const DeviceOperands& outputs, uint64_t digest, const Numerics& numerics);
  // Why agreeing on this fill proves little.
  const std::optional<std::string>& weakness();

 private:
  struct Limits {
    DeviceOperands lowest, highest;
  };
  // What is known under one set of declared roundings.
  struct Standard {
    Numerics numerics;
    std::map<uint64_t, std::optional<ErrorSummary>> passed;  // by digest; the error if it was judged
    std::optional<Limits> limits;
  };
  Standard& standard_for(const Numerics& numerics);

  Device* device_;
  const reference::Posed* posed_;
  reference::Fill fill_;
  Operands inputs_;
  std::optional<DeviceOperands> uploaded_;
  std::shared_ptr<const reference::Answer> answer_;
  std::optional<std::string> weakness_;
  std::deque<Standard> standards_;
  Operands downloaded_;  // reused, because first touching fresh pages costs more than the copy
};

}  // namespace lb::harness
