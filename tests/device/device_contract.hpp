#pragma once

#include <cstring>
#include <vector>

#include "core/error.hpp"
#include "core/random.hpp"
#include "device/buffer.hpp"
#include "support/catch.hpp"

// What every device must do.
namespace lb::test {

inline void check_round_trips(Device& device) {
  for (const size_t bytes : {0, 1, 4097, 8 << 20, (24 << 20) + 3}) {
    CAPTURE(bytes);
    std::vector<uint64_t> sent(bytes / 8 + 1);
    for (size_t i = 0; i < sent.size(); i += 61) sent[i] = random_bits(bytes, i);
    sent.back() = random_bits(bytes, 1);
    std::vector<uint64_t> received(sent.size());
    Buffer buffer(device, bytes);
    CHECK(reinterpret_cast<uintptr_t>(buffer.data()) % 256 == 0);
    buffer.upload(sent.data());
    buffer.download(received.data());
    CHECK(std::memcmp(sent.data(), received.data(), bytes) == 0);
    CHECK(!buffer.guard_damage());
  }
}

inline void check_poison_and_guards(Device& device) {
  const Buffer buffer(device, 12);
  std::vector<int32_t> words(3);
  buffer.download(words.data());
  CHECK(words == std::vector<int32_t>{-1, -1, -1});
  auto* bytes = static_cast<std::byte*>(buffer.data());
  device.fill(bytes - 3, kPoison, 1);
  CHECK(buffer.guard_damage().value_or("") == "written 3 bytes before its start");
  device.fill(bytes + 13, kPoison, 1);
  CHECK(buffer.guard_damage().value_or("") == "written 2 bytes past its end");
}

inline void check_out_of_memory(Device& device) {
  CHECK_THROWS_AS(Buffer(device, size_t{1} << 50), OutOfMemory);
  CHECK(!Buffer(device, 8).guard_damage());
  CHECK_NOTHROW(device.synchronise());
}

inline void check_samplers(Device& device) {
  Buffer buffer(device, 1);
  for (const TimingMode mode : {TimingMode::warm, TimingMode::cold}) {
    for (const bool synchronises : {false, true}) {
      CAPTURE(name_of(mode), synchronises);
      CHECK(device.sampler({[] {}, mode, synchronises})->take().microseconds > 0);

      const auto sampler =
          device.sampler({[&] { device.fill(buffer.data(), std::byte{7}, 1); }, mode, synchronises});
      buffer.poison();
      CHECK(sampler->take().microseconds > 0);
      uint8_t written = 0;
      buffer.download(&written);
      CHECK(written == 7);
    }
  }
}

}  // namespace lb::test
