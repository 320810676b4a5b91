#include "runner/device_operands.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "runner/bytes.hpp"

namespace lb::runner {

DeviceOperands::DeviceOperands(Device& device, const std::vector<OperandSpec>& specs) {
  for (const OperandSpec& spec : specs) entries_.push_back({spec, Buffer(device, spec.bytes())});
}

DeviceOperands::DeviceOperands(Device& device, Operands host) : uploaded_(std::move(host)) {
  for (const auto& [role, tensor] : uploaded_) {
    entries_.push_back({{role, tensor.element(), tensor.shape()}, Buffer(device, tensor.bytes())});
    entries_.back().buffer.upload(tensor.data());
  }
}

void DeviceOperands::bind(Buffers& buffers) const {
  for (const Entry& entry : entries_) {
    buffers.operands[static_cast<size_t>(entry.spec.role)] = entry.buffer.data();
  }
}

void DeviceOperands::poison() {
  for (Entry& entry : entries_) entry.buffer.poison();
}

void DeviceOperands::download(Operands& host) const {
  for (const auto& [spec, buffer] : entries_) {
    buffer.download(host.try_emplace(spec.role, spec.element, spec.shape).first->second.data());
  }
}

void DeviceOperands::check_guards() const {
  for (const Entry& entry : entries_) check_guard_bands(entry.buffer, name_of(entry.spec.role));
}

void DeviceOperands::check_unchanged() const {
  for (const auto& [spec, buffer] : entries_) {
    if (!buffer_holds(buffer, uploaded_.at(spec.role).data())) {
      throw WrongAnswer(text("the input {} was changed", name_of(spec.role)));
    }
  }
}

}  // namespace lb::runner
