#pragma once

#include <span>

#include "core/dtype.hpp"
#include "variants/cpu/regions.hpp"

// Every CPU variant computes in fp32, whatever its operands are stored in.
namespace lb::cpu {

void read_floats(Element element, const void* stored, int64_t first, std::span<float> values);
void write_floats(Element element, void* stored, int64_t first, std::span<const float> values);

// An operand as fp32: itself if it is stored that way, otherwise a copy in the workspace.
class Widener {
 public:
  Widener() = default;
  Widener(size_t& workspace_bytes, Element element, int64_t count);

  const float* widen(const void* stored, void* workspace) const;

 private:
  Element element_ = Element::f32;
  int64_t count_ = 0;
  Region<float> copy_;
};

}  // namespace lb::cpu
