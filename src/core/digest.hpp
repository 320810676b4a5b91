#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>

#include "core/random.hpp"
#include "core/text.hpp"

namespace lb {

// Tells inputs apart that differ by accident. It is no defence against forgery.
class Digest {
 public:
  // A string, or a vector of values without padding bytes.
  template <class Values>
  void add(const Values& values) {
    const size_t size = values.size() * sizeof(typename Values::value_type);
    const char* bytes = reinterpret_cast<const char*>(values.data());
    add_word(size);
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, bytes + at, std::min(sizeof word, size - at));
      add_word(word);
    }
  }
  void add_word(uint64_t word) { state_ = random_bits(state_, word); }

  uint64_t bits() const { return state_; }
  std::string hex() const { return text("{:016x}", state_); }

 private:
  uint64_t state_ = 0;
};

}  // namespace lb
