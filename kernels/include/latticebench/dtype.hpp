#pragma once

#include <cstddef>
#include <latticebench/names.hpp>

namespace latticebench {

// The precision that a layer computes in. fp8 reads e4m3 and writes fp16.
enum class Dtype { fp32, tf32, fp16, bf16, fp8 };
LB_ENUM_NAMES(Dtype, "fp32", "tf32", "fp16", "bf16", "fp8")

// How one value is stored. tf32 is any float, and counts as the nearest value of 11 significant bits.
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

constexpr Element input_element(Dtype dtype) {
  constexpr Element kByDtype[] = {Element::f32, Element::tf32, Element::f16, Element::bf16, Element::e4m3};
  return kByDtype[static_cast<int>(dtype)];
}

constexpr Element output_element(Dtype dtype) {
  constexpr Element kByDtype[] = {Element::f32, Element::f32, Element::f16, Element::bf16, Element::f16};
  return kByDtype[static_cast<int>(dtype)];
}

// Of a feature or a weight.
constexpr int size_of(Dtype dtype) { return static_cast<int>(size_of(input_element(dtype))); }

}  // namespace latticebench
