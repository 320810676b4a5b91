#include "harness/device_operands.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/random.hpp"

namespace lb::harness {
namespace {

bool belongs(const OperandSpec& spec, Which which) {
  return which == Which::all || is_activation(spec.role) == (which == Which::activations);
}

}  // namespace

DeviceOperands::DeviceOperands(Device& device, const std::vector<OperandSpec>& specs) : device_(&device) {
  for (const OperandSpec& spec : specs) entries_.push_back({spec, Buffer(device, spec.bytes())});
}

DeviceOperands::DeviceOperands(Device& device, const Operands& host) : device_(&device) {
  for (const auto& [role, tensor] : host) {
    entries_.push_back({{role, tensor.element(), tensor.shape()}, Buffer(device, tensor.bytes())});
    entries_.back().buffer.upload(tensor.data());
  }
}

const Buffer& DeviceOperands::at(Role role) const {
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.spec.role == role; });
  if (found == entries_.end()) throw std::logic_error("there is no operand " + name_of(role));
  return found->buffer;
}

NamedBuffers DeviceOperands::named(Which which) const {
  NamedBuffers buffers;
  for (const auto& [spec, buffer] : entries_) {
    if (belongs(spec, which)) buffers.push_back({name_of(spec.role), &buffer});
  }
  return buffers;
}

void DeviceOperands::bind(Arrays& arrays) const {
  for (const auto& [spec, buffer] : entries_) arrays[spec.role] = {buffer.data(), buffer.bytes()};
}

void DeviceOperands::fill(std::byte value, Which which) {
  for (const auto& [spec, buffer] : entries_) {
    if (belongs(spec, which)) device_->fill(buffer.data(), value, buffer.bytes());
  }
}

void DeviceOperands::copy(const DeviceOperands& source, Which which) {
  for (const auto& [spec, buffer] : entries_) {
    if (belongs(spec, which)) device_->copy(buffer.data(), source.at(spec.role).data(), buffer.bytes());
  }
}

void DeviceOperands::download(Operands& host) const {
  for (const auto& [spec, buffer] : entries_) {
    buffer.download(host.try_emplace(spec.role, spec.element, spec.shape).first->second.data());
  }
}

uint64_t DeviceOperands::digest() const {
  std::vector<Region> regions;
  regions.reserve(entries_.size());
  for (const Entry& entry : entries_) regions.push_back(entry.buffer.region());
  uint64_t whole = 0;
  for (const uint64_t which : device_->digests(regions)) whole = mix_bits(whole) + which;
  return whole;
}

}  // namespace lb::harness
