#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "device/device.hpp"

namespace lb {

// NaN in every floating-point element, and -1 as an index.
constexpr std::byte kPoison{0xFF};

// Device memory between two guard bands, the second starting right after the last byte. It starts poisoned.
class Buffer {
 public:
  Buffer(Device& device, size_t bytes);

  void* data() const;
  size_t bytes() const { return bytes_; }
  Region region() const { return {data(), bytes_}; }

  void poison();
  void upload(const void* host);
  void download(void* host) const;
  // Describes the first damaged guard byte, such as "written 2 bytes past its end".
  std::optional<std::string> guard_damage() const;
  // Whether none of these, all on one device, has any. One look at the device serves them all.
  static bool guards_are_intact(std::span<const Buffer* const> buffers);

 private:
  struct Release {
    Device* device;
    void operator()(std::byte* memory) const { device->release(memory); }
  };

  void forbid_guards(bool forbidden) const;

  Device* device_;
  size_t bytes_;
  std::unique_ptr<std::byte, Release> memory_;
};

}  // namespace lb
