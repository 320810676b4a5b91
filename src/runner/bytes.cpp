#include "runner/bytes.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::runner {
namespace {

bool same_bytes(const std::byte* first, const std::byte* second, size_t bytes) {
  constexpr size_t kChunk = size_t{1} << 20;
  bool same = true;
#pragma omp parallel for reduction(&& : same) if (bytes > 2 * kChunk)
  for (size_t start = 0; start < bytes; start += kChunk) {
    same = same && std::memcmp(first + start, second + start, std::min(kChunk, bytes - start)) == 0;
  }
  return same;
}

}  // namespace

bool same_bits(const Operands& first, const Operands& second) {
  return std::ranges::all_of(first, [&](const auto& entry) {
    return same_bytes(entry.second.data(), second.at(entry.first).data(), entry.second.bytes());
  });
}

bool buffer_holds(const Buffer& buffer, const void* host) {
  // Reused, because first touching fresh pages costs more than the copy.
  thread_local Tensor staging(Element::i8, {0});
  if (staging.bytes() < buffer.bytes()) staging = Tensor(Element::i8, {static_cast<int64_t>(buffer.bytes())});
  buffer.download(staging.data());
  return same_bytes(staging.data(), static_cast<const std::byte*>(host), buffer.bytes());
}

void check_guard_bands(const Buffer& buffer, const std::string& name) {
  if (const auto damage = buffer.guard_damage()) throw WrongAnswer(text("{}: {}", name, *damage));
}

}  // namespace lb::runner
