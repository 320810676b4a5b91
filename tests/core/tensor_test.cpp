#include "core/tensor.hpp"

#include <cmath>

#include "core/random.hpp"
#include "support/catch.hpp"

using lb::Element;
using lb::round_to;

TEST_CASE("narrow floats round to nearest, ties to even") {
  CHECK(round_to(Element::f16, 2049) == 2048);
  CHECK(round_to(Element::f16, 2051) == 2052);
  CHECK(round_to(Element::f16, 2049.0000001) == 2050);
  CHECK(round_to(Element::tf32, -2051) == -2052);
  CHECK(round_to(Element::bf16, 257) == 256);
  CHECK(round_to(Element::e4m3, 19) == 20);
}

TEST_CASE("narrow floats overflow and underflow as the hardware's do") {
  CHECK(round_to(Element::f16, 65519) == 65504);
  CHECK(std::isinf(round_to(Element::f16, 65520)));
  CHECK(round_to(Element::f16, 0x1p-24) == 0x1p-24);
  CHECK(round_to(Element::f16, 0x1p-25) == 0);
  CHECK(round_to(Element::e4m3, 448) == 448);
  CHECK(round_to(Element::e4m3, 0x1p-9) == 0x1p-9);
  CHECK(std::isnan(round_to(Element::e4m3, 480)));
  CHECK(std::isnan(round_to(Element::bf16, NAN)));
}

TEST_CASE("codes are the standard ones") {
  const std::vector<double> values{1, -2};
  const auto stored = [&](Element element) { return lb::Tensor::from_values(element, {2}, values); };
  CHECK(stored(Element::f16).as<uint16_t>()[0] == 0x3C00);
  CHECK(stored(Element::bf16).as<uint16_t>()[1] == 0xC000);
  CHECK(stored(Element::e4m3).as<uint8_t>()[0] == 0x38);
  CHECK(stored(Element::tf32).as<float>()[1] == -2.0F);
}

TEST_CASE("rounding stays within the unit roundoff and is idempotent") {
  lb::Random random(1);
  for (const Element element : {Element::f32, Element::tf32, Element::f16, Element::bf16, Element::e4m3}) {
    for (int i = 0; i < 500; ++i) {
      const double value = random.real(0.02, 400) * (i % 2 == 0 ? 1 : -1);
      const double rounded = round_to(element, value);
      REQUIRE(std::fabs(rounded - value) <= lb::unit_roundoff(element) * std::fabs(value));
      REQUIRE(round_to(element, rounded) == rounded);
    }
  }
}
