#include "device/buffer.hpp"

#include <dlfcn.h>

#include <algorithm>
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

uint64_t guard_digest() {
  static const uint64_t digest = [] {
    uint64_t sum = 0;
    for (size_t i = 0; i < kGuardBytes / 8; ++i)
      sum += digest_term({guard_pattern().data(), kGuardBytes}, i, digest_key());
    return sum;
  }();
  return digest;
}

using AsanCall = void (*)(const volatile void* memory, size_t bytes);

// Null unless AddressSanitizer's runtime is in the process.
AsanCall asan_call(const char* name) { return reinterpret_cast<AsanCall>(dlsym(RTLD_DEFAULT, name)); }

}  // namespace

Buffer::Buffer(Device& device, size_t bytes)
    : device_(&device),
      bytes_(bytes),
      memory_(static_cast<std::byte*>(device.allocate(bytes + 2 * kGuardBytes)), Release{&device}) {
  device.upload(memory_.get(), guard_pattern().data(), kGuardBytes);
  device.upload(memory_.get() + kGuardBytes + bytes, guard_pattern().data(), kGuardBytes);
  poison();
  forbid_guards(true);
}

// To AddressSanitizer the guard bands are part of the allocation, so a read of them would go unreported.
void Buffer::forbid_guards(bool forbidden) const {
  static const AsanCall forbid = asan_call("__asan_poison_memory_region");
  static const AsanCall allow = asan_call("__asan_unpoison_memory_region");
  if (forbid == nullptr || device_->info().kind != DeviceKind::cpu) return;
  for (const size_t start : {size_t{0}, kGuardBytes + bytes_}) {
    (forbidden ? forbid : allow)(memory_.get() + start, kGuardBytes);
  }
}

void* Buffer::data() const { return memory_.get() + kGuardBytes; }

void Buffer::poison() { device_->fill(data(), kPoison, bytes_); }

void Buffer::upload(const void* host) { device_->upload(data(), host, bytes_); }

void Buffer::download(void* host) const { device_->download(host, data(), bytes_); }

bool Buffer::guards_are_intact(std::span<const Buffer* const> buffers) {
  if (buffers.empty()) return true;
  std::vector<Region> bands;
  for (const Buffer* buffer : buffers) {
    buffer->forbid_guards(false);
    bands.push_back({buffer->memory_.get(), kGuardBytes});
    bands.push_back({buffer->memory_.get() + kGuardBytes + buffer->bytes_, kGuardBytes});
  }
  const std::vector<uint64_t> digests = buffers.front()->device_->digests(bands);
  for (const Buffer* buffer : buffers) buffer->forbid_guards(true);
  return std::ranges::count(digests, guard_digest()) == std::ssize(digests);
}

std::optional<std::string> Buffer::guard_damage() const {
  GuardBand before{}, after{};
  forbid_guards(false);
  device_->download(before.data(), memory_.get(), kGuardBytes);
  device_->download(after.data(), memory_.get() + kGuardBytes + bytes_, kGuardBytes);
  forbid_guards(true);
  const GuardBand& pattern = guard_pattern();
  if (before == pattern && after == pattern) return std::nullopt;
  for (size_t i = 0; i < kGuardBytes; ++i) {
    if (after[i] != pattern[i]) return text("written {} bytes past its end", i + 1);
  }
  size_t last = kGuardBytes - 1;
  while (before[last] == pattern[last]) --last;
  return text("written {} bytes before its start", kGuardBytes - last);
}

}  // namespace lb
