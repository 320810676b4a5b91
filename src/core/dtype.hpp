#pragma once

#include <cstdint>
#include <latticebench/dtype.hpp>

#include "core/names.hpp"

namespace lb {

using latticebench::Dtype;
using latticebench::Element;

// Significand bits of a floating-point element, the hidden one included.
constexpr int precision_of(Element element) {
  switch (element) {
    case Element::e4m3:
      return 4;
    case Element::bf16:
      return 8;
    case Element::tf32:
    case Element::f16:
      return 11;
    case Element::f32:
      return 24;
    default:
      return 53;
  }
}

constexpr double unit_roundoff(Element element) {
  return 1.0 / static_cast<double>(int64_t{1} << precision_of(element));
}

}  // namespace lb
