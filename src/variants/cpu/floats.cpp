#include "variants/cpu/floats.hpp"

#include <array>

#include "core/tensor.hpp"

namespace lb::cpu {
namespace {

constexpr size_t kConvertedAtOnce = 256;

bool is_float(Element element) { return element == Element::f32 || element == Element::tf32; }

}  // namespace

void read_floats(Element element, const void* stored, int64_t first, std::span<float> values) {
  if (is_float(element)) {
    std::copy_n(static_cast<const float*>(stored) + first, values.size(), values.begin());
    return;
  }
  std::array<double, kConvertedAtOnce> wide;
  for (size_t done = 0; done < values.size(); done += wide.size()) {
    const size_t count = std::min(wide.size(), values.size() - done);
    decode(element, static_cast<const std::byte*>(stored) + (first + done) * size_of(element),
           {wide.data(), count});
    std::copy_n(wide.begin(), count, &values[done]);
  }
}

void write_floats(Element element, void* stored, int64_t first, std::span<const float> values) {
  if (element == Element::f32) {
    std::ranges::copy(values, static_cast<float*>(stored) + first);
    return;
  }
  std::array<double, kConvertedAtOnce> wide;
  for (size_t done = 0; done < values.size(); done += wide.size()) {
    const size_t count = std::min(wide.size(), values.size() - done);
    std::copy_n(&values[done], count, wide.begin());
    encode(element, {wide.data(), count},
           static_cast<std::byte*>(stored) + (first + done) * size_of(element));
  }
}

Widener::Widener(size_t& workspace_bytes, Element element, int64_t count)
    : element_(element), count_(count), copy_(workspace_bytes, is_float(element) ? 0 : count) {}

const float* Widener::widen(const void* stored, void* workspace) const {
  if (is_float(element_)) return static_cast<const float*>(stored);
  constexpr int64_t kPiece = 4096;
  float* copy = copy_.in(workspace);
  for_each_item(divide_up(count_, kPiece), kPiece, [&](int64_t piece) {
    const int64_t first = piece * kPiece;
    read_floats(element_, stored, first, {copy + first, copy + std::min(first + kPiece, count_)});
  });
  return copy;
}

}  // namespace lb::cpu
