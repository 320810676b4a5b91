#pragma once

#include <span>

#include "kernels/plan/family.hpp"

// Every CPU family computes in fp32, whatever its operands are stored in.
namespace latticebench::kernels::cpu {

void read_floats(Element element, const void* stored, int64_t first, std::span<float> values);
// As f32, f16 or bf16, rounded to the nearest.
void write_floats(Element element, void* stored, int64_t first, std::span<const float> values);

inline float read_value(const Parameter& parameter, int64_t index) {
  float value = 0;
  read_floats(parameter.element, parameter.values, index, {&value, 1});
  return value;
}
inline void write_value(void* values, Element element, int64_t index, float value) {
  write_floats(element, values, index, {&value, 1});
}

// An input as fp32: itself if it is stored that way, otherwise a copy in the workspace.
const float* widened(Call& call, Array array, Element element, int64_t count);

void round_on_cpu(const float* values, size_t count, float* rounded);

}  // namespace latticebench::kernels::cpu
