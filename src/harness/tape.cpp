#include "harness/tape.hpp"

#include <cstring>

namespace lb::harness {
namespace {

constexpr size_t kStepBytes = 256;  // operands are promised this alignment
constexpr size_t kTravelBytes = kStepBytes * Tape::kPositions;
// Unseen stretches start anywhere in this range, which makes 65,536 of them.
constexpr size_t kChoiceBytes = size_t{256} << 10;
constexpr size_t kWidestElement = 4;

// A max pool's gradient finds its maxima by comparing the features with the saved output.
bool slides(const Layer& layer, Role role) {
  return role == Role::grad_output || role == Role::residual ||
         (role == Role::features && !(layer.takes_maxima() && layer.is_backward()));
}

template <class Bits>
void draw_elements(const Tensor& source, std::vector<std::byte>& target) {
  for (size_t i = 0; i < target.size() / sizeof(Bits); ++i) {
    const uint64_t index = random_bits(0, i) % static_cast<uint64_t>(source.size());
    std::memcpy(&target[i * sizeof(Bits)], source.as<Bits>() + index, sizeof(Bits));
  }
}

std::vector<std::byte> margins_of(const Tensor& operand) {
  std::vector<std::byte> margins(2 * kTravelBytes + kChoiceBytes);
  const size_t size = size_of(operand.element());
  (size == 4 ? draw_elements<uint32_t> : (size == 2 ? draw_elements<uint16_t> : draw_elements<uint8_t>))(
      operand, margins);
  return margins;
}

size_t unseen_offset(Random& random) {
  return kTravelBytes + kWidestElement * random.integer(1, kChoiceBytes / kWidestElement);
}

}  // namespace

Tape::Tape(Device& device, const Layer& layer, const Operands& real, const DeviceOperands& uploaded)
    : device_(&device) {
  for (const auto& [role, operand] : real) {
    if (!slides(layer, role) || operand.size() == 0) continue;
    const std::vector<std::byte> margins = margins_of(operand);
    const size_t bytes = operand.bytes();
    tracks_.push_back({role, Buffer(device, bytes + margins.size()), Buffer(device, bytes + kTravelBytes)});
    auto* const start = static_cast<std::byte*>(tracks_.back().tape.data());
    device.upload(start, margins.data(), kTravelBytes);
    device.copy(start + kTravelBytes, uploaded.at(role).data(), bytes);
    device.upload(start + kTravelBytes + bytes, &margins[kTravelBytes], margins.size() - kTravelBytes);
  }
}

void Tape::aim(Arrays& arrays, int position) const {
  for (const Track& track : tracks_) {
    arrays[track.role] = {static_cast<std::byte*>(track.stage.data()) + kStepBytes * position,
                          track.stage.bytes() - kTravelBytes};
  }
}

void Tape::stage_unseen(Random& random) const {
  for (const Track& track : tracks_) copy(track, unseen_offset(random), track.stage);
}

void Tape::stage_real(int position) const {
  for (const Track& track : tracks_) copy(track, kTravelBytes - kStepBytes * position, track.stage);
}

void Tape::copy_unseen(const DeviceOperands& inputs, Random& random) const {
  for (const Track& track : tracks_) copy(track, unseen_offset(random), inputs.at(track.role));
}

NamedBuffers Tape::stages() const {
  NamedBuffers buffers;
  for (const Track& track : tracks_) buffers.push_back({name_of(track.role), &track.stage});
  return buffers;
}

void Tape::copy(const Track& track, size_t offset, const Buffer& target) const {
  device_->copy(target.data(), static_cast<const std::byte*>(track.tape.data()) + offset, target.bytes());
}

}  // namespace lb::harness
