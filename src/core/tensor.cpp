#include "core/tensor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <new>
#include <numeric>
#include <stdexcept>

namespace lb {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

// A binary floating-point format narrower than float.
template <class Bits, int kExponentBits, int kFractionBits, bool kHasInfinity>
struct NarrowFloat {
  using Stored = Bits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr int kPadding = 8 * sizeof(Bits) - 1 - kExponentBits - kFractionBits;
  static constexpr uint64_t kSign = uint64_t{1} << (kExponentBits + kFractionBits);
  static constexpr uint64_t kNanCode = kSign - 1;
  static constexpr uint64_t kOverflowCode = kHasInfinity ? kSign - (uint64_t{1} << kFractionBits) : kNanCode;
  static constexpr uint64_t kRebias = static_cast<uint64_t>(1023 - kBias) << kFractionBits;
  static constexpr int kDropped = 52 - kFractionBits;
  // Adding this number leaves a subnormal's rounded code in the sum's low bits.
  static constexpr double kSubnormalAnchor = power_of_two(1 - kBias - kFractionBits + 52);

  static Bits encode(double value) {
    const double magnitude = std::fabs(value);
    const auto bits = std::bit_cast<uint64_t>(magnitude);
    const uint64_t rounding = (uint64_t{1} << (kDropped - 1)) - 1 + (bits >> kDropped & 1);
    const uint64_t normal = std::min(((bits + rounding) >> kDropped) - kRebias, kOverflowCode);
    const uint64_t subnormal =
        std::bit_cast<uint64_t>(magnitude + kSubnormalAnchor) - std::bit_cast<uint64_t>(kSubnormalAnchor);
    const uint64_t finite = magnitude < power_of_two(1 - kBias) ? subnormal : normal;
    const uint64_t code = (std::isnan(value) ? kNanCode : finite) | (std::signbit(value) ? kSign : 0);
    return static_cast<Bits>(code << kPadding);
  }

  static double decode(Bits stored) {
    const uint64_t code = stored >> kPadding & (kSign - 1);
    double magnitude = std::bit_cast<double>((code + kRebias) << kDropped);
    if (code >> kFractionBits == 0)
      magnitude = static_cast<double>(code) * power_of_two(1 - kBias - kFractionBits);
    if (code >= kOverflowCode) magnitude = kHasInfinity && code == kOverflowCode ? kInfinity : kNan;
    return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) |
                                 static_cast<uint64_t>(stored >> (8 * sizeof(Bits) - 1)) << 63);
  }
};

// Every half, decoded once: the checker reads billions of them.
struct TabulatedHalf : NarrowFloat<uint16_t, 5, 10, true> {
  static inline const std::array<float, 65536> kValues = [] {
    std::array<float, 65536> values{};
    for (size_t code = 0; code < values.size(); ++code) {
      values[code] = static_cast<float>(NarrowFloat::decode(static_cast<uint16_t>(code)));
    }
    return values;
  }();
  static double decode(uint16_t stored) { return kValues[stored]; }
};

template <class T>
struct Native {
  using Stored = T;
  static T encode(double value) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      return std::isnan(value)
                 ? T{0}
                 : static_cast<T>(std::clamp<double>(std::nearbyint(value), Limits::min(), Limits::max()));
    } else {
      return static_cast<T>(value);
    }
  }
  static double decode(T stored) { return stored; }
};

// Stored whole, as a caller's tensors are, so that a kernel which forgets to round them is caught.
struct UnroundedTf32 : Native<float> {
  static double decode(float stored) {
    using Rounded = NarrowFloat<uint32_t, 8, 10, true>;
    return Rounded::decode(Rounded::encode(stored));
  }
};

template <class Action>
auto with_codec(Element element, Action action) {
  switch (element) {
    case Element::f32:
      return action(Native<float>{});
    case Element::tf32:
      return action(UnroundedTf32{});
    case Element::f16:
      return action(TabulatedHalf{});
    case Element::bf16:
      return action(NarrowFloat<uint16_t, 8, 7, true>{});
    case Element::e4m3:
      return action(NarrowFloat<uint8_t, 4, 3, false>{});
    case Element::i8:
      return action(Native<int8_t>{});
    case Element::i32:
      return action(Native<int32_t>{});
    default:
      return action(Native<double>{});
  }
}

std::shared_ptr<std::byte> allocate_host(size_t bytes) {
  // Huge pages cut the cost of first touching a large tensor several times over.
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t alignment = bytes >= 2 * kHugePage ? kHugePage : 64;
  const size_t padded = (bytes / alignment + 1) * alignment;
  void* memory = std::aligned_alloc(alignment, padded);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(memory, padded, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), std::free};
}

}  // namespace

int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

double round_to(Element element, double value) {
  return with_codec(element, [&](auto codec) { return codec.decode(codec.encode(value)); });
}

void encode(Element element, std::span<const double> values, void* stored) {
  with_codec(element, [&](auto codec) {
    std::transform(values.begin(), values.end(), static_cast<typename decltype(codec)::Stored*>(stored),
                   [&](double value) { return codec.encode(value); });
  });
}

void decode(Element element, const void* stored, std::span<double> values) {
  with_codec(element, [&](auto codec) {
    const auto* first = static_cast<const typename decltype(codec)::Stored*>(stored);
    std::transform(first, first + values.size(), values.begin(),
                   [&](auto code) { return codec.decode(code); });
  });
}

Tensor::Tensor(Element element, Shape shape)
    : element_(element),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      storage_(allocate_host(bytes())) {}

Tensor Tensor::from_values(Element element, Shape shape, std::span<const double> values) {
  Tensor tensor(element, std::move(shape));
  if (tensor.size() != std::ssize(values)) throw std::logic_error("a tensor's values do not fit its shape");
  tensor.write(0, values);
  return tensor;
}

void Tensor::read(int64_t first, std::span<double> values) const {
  decode(element_, data() + first * size_of(element_), values);
}

void Tensor::write(int64_t first, std::span<const double> values) {
  encode(element_, values, data() + first * size_of(element_));
}

double Tensor::at(int64_t index) const {
  double value = 0;
  read(index, {&value, 1});
  return value;
}

std::vector<double> Tensor::values() const {
  std::vector<double> all(size_);
  read(0, all);
  return all;
}

}  // namespace lb
