#include "kernels/cpu/floats.hpp"

#include <bit>
#include <cmath>

#include "kernels/common/tf32.hpp"
#include "kernels/cpu/threads.hpp"

namespace latticebench::kernels::cpu {

namespace {

bool is_float(Element element) { return element == Element::f32 || element == Element::tf32; }

float from_bits(uint32_t bits) { return std::bit_cast<float>(bits); }

// Moving the exponent and significand into a float's fields leaves only the bias to correct, for subnormals
// too.
float from_half(uint16_t code) {
  const uint32_t magnitude = code & 0x7FFFU;
  const float value =
      magnitude >= 0x7C00 ? from_bits(0x7F800000 | magnitude << 13) : from_bits(magnitude << 13) * 0x1p112F;
  return code >> 15 != 0 ? -value : value;
}

float from_e4m3(uint8_t code) {
  const uint32_t magnitude = code & 0x7FU;
  const float value = magnitude == 0x7F ? NAN : from_bits(magnitude << 20) * 0x1p120F;
  return code >> 7 != 0 ? -value : value;
}

// Drops the low `count` bits, rounding to the nearest and ties to even.
uint32_t shift_rounding(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

uint16_t to_half(float value) {
  constexpr uint32_t kBiasGap = (127 - 15) << 23;
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 31 << 15;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7E00;
  // From 0.5 to 1, floats are as far apart as subnormal halves.
  if (magnitude < 0x1p-14F) return sign | (std::bit_cast<uint32_t>(magnitude + 0.5F) & 0x7FF);
  return sign | std::min(shift_rounding(std::bit_cast<uint32_t>(magnitude) - kBiasGap, 13), 0x7C00U);
}

uint16_t to_bfloat(float value) {
  return std::isnan(value) ? 0x7FC0 : shift_rounding(std::bit_cast<uint32_t>(value), 16);
}

}  // namespace

void read_floats(Element element, const void* stored, int64_t first, std::span<float> values) {
  const auto read = [&]<class Code>(float (*convert)(Code)) {
    std::ranges::transform(std::span(static_cast<const Code*>(stored) + first, values.size()), values.begin(),
                           convert);
  };
  if (element == Element::f16) return read(from_half);
  if (element == Element::bf16) return read(+[](uint16_t code) { return from_bits(uint32_t{code} << 16); });
  if (element == Element::e4m3) return read(from_e4m3);
  if (element == Element::i8) return read(+[](int8_t code) { return static_cast<float>(code); });
  std::copy_n(static_cast<const float*>(stored) + first, values.size(), values.begin());
}

void write_floats(Element element, void* stored, int64_t first, std::span<const float> values) {
  if (element == Element::f32) {
    std::ranges::copy(values, static_cast<float*>(stored) + first);
  } else {
    std::ranges::transform(values, static_cast<uint16_t*>(stored) + first,
                           element == Element::f16 ? to_half : to_bfloat);
  }
}

const float* widened(Call& call, Array array, Element element, int64_t count) {
  if (is_float(element)) return array.as<float>();
  constexpr int64_t kPiece = 4096;
  auto* copy = call.workspace.take<float>(count);
  if (!call.runs() || array.data == nullptr) return nullptr;
  for_each_item(ceil_div(count, kPiece), kPiece, [&](int64_t piece) {
    const int64_t first = piece * kPiece;
    read_floats(element, array.data, first, {copy + first, copy + std::min(first + kPiece, count)});
  });
  return copy;
}

void round_on_cpu(const float* values, size_t count, float* rounded) {
  for_each_item(static_cast<int64_t>(count), 1,
                [&](int64_t i) { rounded[i] = from_bits(nearest_tf32(std::bit_cast<uint32_t>(values[i]))); });
}

}  // namespace latticebench::kernels::cpu
