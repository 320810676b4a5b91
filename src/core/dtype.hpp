#pragma once

#include <cstddef>
#include <cstdint>

#include "core/names.hpp"

namespace lb {

// The precision that a layer computes in.
enum class Dtype { fp32, tf32, fp16, bf16, fp8 };
LB_ENUM_NAMES(Dtype, "fp32", "tf32", "fp16", "bf16", "fp8")

// How one value is stored. tf32 is a float whose low 13 bits are zero.
enum class Element { f32, tf32, f16, bf16, e4m3, i8, i32, f64 };
LB_ENUM_NAMES(Element, "f32", "tf32", "f16", "bf16", "e4m3", "i8", "i32", "f64")

constexpr size_t size_of(Element element) {
  switch (element) {
    case Element::e4m3:
    case Element::i8:
      return 1;
    case Element::f16:
    case Element::bf16:
      return 2;
    case Element::f64:
      return 8;
    default:
      return 4;
  }
}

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

constexpr Element input_element(Dtype dtype) {
  constexpr Element kByDtype[] = {Element::f32, Element::tf32, Element::f16, Element::bf16, Element::e4m3};
  return kByDtype[static_cast<int>(dtype)];
}

constexpr Element output_element(Dtype dtype) {
  constexpr Element kByDtype[] = {Element::f32, Element::f32, Element::f16, Element::bf16, Element::f16};
  return kByDtype[static_cast<int>(dtype)];
}

}  // namespace lb
