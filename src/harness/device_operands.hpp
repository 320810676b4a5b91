#pragma once

#include <map>
#include <vector>

#include "core/operands.hpp"
#include "harness/seal.hpp"
#include "variants/variant.hpp"

namespace lb::harness {

// Whether the input differs from one launch of a layer to the next, as the weights do not.
constexpr bool is_activation(Role role) {
  return role == Role::features || role == Role::grad_output || role == Role::saved_output ||
         role == Role::residual;
}

enum class Which { all, activations, parameters };

// Operands in guarded device memory.
class DeviceOperands {
 public:
  // Poisoned, as outputs start.
  DeviceOperands(Device& device, const std::vector<OperandSpec>& specs);
  // A copy of `host`, as inputs start.
  DeviceOperands(Device& device, const Operands& host);

  struct Entry {
    OperandSpec spec;
    Buffer buffer;
  };
  const std::vector<Entry>& entries() const { return entries_; }
  const Buffer& at(Role role) const;
  NamedBuffers named(Which which = Which::all) const;

  void bind(Arrays& arrays) const;
  void fill(std::byte value, Which which = Which::all);
  void poison(Which which = Which::all) { fill(kPoison, which); }
  // From operands of the same specs.
  void copy(const DeviceOperands& source, Which which);

  // Tensors that `host` already has are reused.
  void download(Operands& host) const;
  uint64_t digest() const;
  void check_guards() const { check_guard_bands(named()); }

 private:
  Device* device_;
  std::vector<Entry> entries_;
};

}  // namespace lb::harness
