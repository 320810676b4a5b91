#pragma once

#include <map>
#include <vector>

#include "core/operands.hpp"
#include "device/buffer.hpp"
#include "variants/variant.hpp"

namespace lb::runner {

// Operands in guarded device memory. The checks throw WrongAnswer.
class DeviceOperands {
 public:
  // Poisoned, as outputs start.
  DeviceOperands(Device& device, const std::vector<OperandSpec>& specs);
  // A copy of `host`, as inputs start.
  DeviceOperands(Device& device, Operands host);

  void bind(Buffers& buffers) const;
  void poison();
  // Tensors that `host` already has are reused.
  void download(Operands& host) const;

  void check_guards() const;
  // Whether the device still holds what was uploaded.
  void check_unchanged() const;

 private:
  struct Entry {
    OperandSpec spec;
    Buffer buffer;
  };
  std::vector<Entry> entries_;
  Operands uploaded_;
};

}  // namespace lb::runner
