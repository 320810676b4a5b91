#include "device/buffer.hpp"

#include <array>
#include <cstdint>

#include "core/random.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr size_t kGuardBytes = 4096;
using GuardBand = std::array<uint8_t, kGuardBytes>;

// The high bits make a stray read a huge number or NaN. The low ones vary, so that a stray write of poison,
// or of what was read from another guard band's offset, still shows.
const GuardBand& guard_pattern() {
  static const GuardBand pattern = [] {
    GuardBand bytes{};
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = 0x7C | (random_bits(0, i) & 3);
    return bytes;
  }();
  return pattern;
}

}  // namespace

Buffer::Buffer(Device& device, size_t bytes)
    : device_(&device),
      bytes_(bytes),
      memory_(static_cast<std::byte*>(device.allocate(bytes + 2 * kGuardBytes)), Release{&device}) {
  device.upload(memory_.get(), guard_pattern().data(), kGuardBytes);
  device.upload(memory_.get() + kGuardBytes + bytes, guard_pattern().data(), kGuardBytes);
  poison();
}

void* Buffer::data() const { return memory_.get() + kGuardBytes; }

void Buffer::poison() { device_->fill(data(), kPoison, bytes_); }

void Buffer::upload(const void* host) { device_->upload(data(), host, bytes_); }

void Buffer::download(void* host) const { device_->download(host, data(), bytes_); }

std::optional<std::string> Buffer::guard_damage() const {
  GuardBand band{};
  device_->download(band.data(), memory_.get() + kGuardBytes + bytes_, kGuardBytes);
  for (size_t i = 0; i < kGuardBytes; ++i) {
    if (band[i] != guard_pattern()[i]) return text("written {} bytes past its end", i + 1);
  }
  device_->download(band.data(), memory_.get(), kGuardBytes);
  for (size_t i = kGuardBytes; i-- > 0;) {
    if (band[i] != guard_pattern()[i]) return text("written {} bytes before its start", kGuardBytes - i);
  }
  return std::nullopt;
}

}  // namespace lb
