#include "harness/seal.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::harness {

NamedBuffers joined(std::initializer_list<NamedBuffers> lists) {
  NamedBuffers all;
  for (const NamedBuffers& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

void check_guard_bands(const NamedBuffers& buffers) {
  std::vector<const Buffer*> plain(buffers.size());
  std::ranges::transform(buffers, plain.begin(), &NamedBuffer::buffer);
  if (Buffer::guards_are_intact(plain)) return;
  for (const auto& [name, buffer] : buffers) {
    if (const auto damage = buffer->guard_damage()) throw WrongAnswer(text("{}: {}", name, *damage));
  }
}

void Seal::add(const NamedBuffers& buffers) {
  const std::vector<uint64_t> digests = digests_of(buffers);
  buffers_.insert(buffers_.end(), buffers.begin(), buffers.end());
  digests_.insert(digests_.end(), digests.begin(), digests.end());
}

void Seal::check() const {
  const std::vector<uint64_t> now = digests_of(buffers_);
  for (size_t i = 0; i < now.size(); ++i) {
    if (now[i] != digests_[i])
      throw WrongAnswer(text("{}: was changed, but may only be read", buffers_[i].name));
  }
}

std::vector<uint64_t> Seal::digests_of(const NamedBuffers& buffers) const {
  std::vector<Region> regions;
  regions.reserve(buffers.size());
  for (const NamedBuffer& named : buffers) regions.push_back(named.buffer->region());
  return device_->digests(regions);
}

}  // namespace lb::harness
