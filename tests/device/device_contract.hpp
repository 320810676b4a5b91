#pragma once

#include <cstring>
#include <limits>
#include <set>
#include <vector>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/tensor.hpp"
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
  const Buffer other(device, 7);
  CHECK(Buffer::guards_are_intact(std::vector{&other, &buffer}));
  device.fill(bytes - 3, kPoison, 1);
  CHECK(!Buffer::guards_are_intact(std::vector{&other, &buffer}));
  device.fill(static_cast<std::byte*>(other.data()) + 7, kPoison, 1);
  CHECK(!Buffer::guards_are_intact(std::vector{&other}));
  CHECK(buffer.guard_damage().value_or("") == "written 3 bytes before its start");
  device.fill(bytes + 13, kPoison, 1);
  CHECK(buffer.guard_damage().value_or("") == "written 2 bytes past its end");
}

inline void check_out_of_memory(Device& device) {
  CHECK_THROWS_AS(Buffer(device, size_t{1} << 50), OutOfMemory);
  CHECK(!Buffer(device, 8).guard_damage());
  CHECK_NOTHROW(device.synchronise());
}

inline void check_digests(Device& device) {
  for (const size_t bytes : {1, 13, 4096, (3 << 20) + 5}) {
    CAPTURE(bytes);
    std::vector<uint8_t> host(bytes);
    for (size_t i = 0; i < bytes; ++i) host[i] = random_bits(bytes, i);
    Buffer first(device, bytes);
    const Buffer second(device, bytes);
    first.upload(host.data());
    device.copy(second.data(), first.data(), bytes);
    std::vector<Region> regions(100, second.region());
    regions.front() = first.region();
    const std::vector<uint64_t> equal = device.digests(regions);
    CHECK(std::set(equal.begin(), equal.end()).size() == 1);
    for (const size_t changed : {size_t{0}, bytes / 2, bytes - 1}) {
      host[changed] ^= 1;
      first.upload(host.data());
      CHECK(device.digests(std::vector{first.region()}).at(0) != equal.front());
      host[changed] ^= 1;
    }
  }
}

inline void check_brackets(Device& device) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  const std::vector<double> numbers{-kNan, -kInfinity, -2, -0x1p-20, -0.0, 0, 0.5, 3, kInfinity, kNan};
  constexpr int64_t kCount = 300;
  Random random(1);
  for (const Element element : {Element::f32, Element::f16, Element::bf16}) {
    for (int round = 0; round < 300; ++round) {
      const int64_t place = random.integer(0, kCount - 1);
      std::vector<double> drawn;
      std::vector<Buffer> arrays;
      for (int i = 0; i < 3; ++i) {
        std::vector<double> values(kCount);
        values[place] = drawn.emplace_back(numbers[random.integer(0, std::ssize(numbers) - 1)]);
        const Tensor tensor = Tensor::from_values(element, {kCount}, values);
        arrays.emplace_back(device, tensor.bytes()).upload(tensor.data());
      }
      CAPTURE(name_of(element), drawn);
      CHECK(device.is_within({arrays[0].data(), arrays[1].data(), arrays[2].data(), kCount, element}) ==
            (drawn[1] <= drawn[0] && drawn[0] <= drawn[2]));
    }
  }
}

inline void check_samplers(Device& device) {
  CHECK(device.timer_us() > 0);
  CHECK(device.timer_us() < 3);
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
