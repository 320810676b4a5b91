#include <cmath>
#include <vector>

#include "core/random.hpp"
#include "core/tensor.hpp"
#include "kernels/cpu/floats.hpp"
#include "kernels/cpu/panels.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using namespace latticebench::kernels::cpu;

std::vector<float> small_integers(Random& random, int64_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.integer(-8, 8));
  return values;
}

// The variants only ever use this processor's widest set, so the narrower ones are tried here.
TEST_CASE("the matrix product is exact on integers with every instruction set") {
  constexpr int64_t kDepth = 11;
  Random random(1);
  for (const Simd simd : {Simd::baseline, Simd::avx2, Simd::avx512}) {
    if (simd > widest_simd()) continue;
    for (const int columns : {1, 4, 8, 9, 16, 31, 32, 48, 64, 65, 128}) {
      for (const int64_t count : {1, kTileRows, 2 * kTileRows + 1}) {
        CAPTURE(simd, columns, count);
        const Panels panels(columns, simd);
        const int64_t pitch = panels.padded_columns();
        const std::vector<float> a = small_integers(random, kDepth * count);
        const std::vector<float> b = small_integers(random, kDepth * columns);
        std::vector<float> c = small_integers(random, count * pitch);
        std::vector<float> expected = c;
        std::vector<float> packed(kDepth * pitch, NAN);
        for (int64_t k = 0; k < kDepth; ++k) panels.pack_row(&b[k * columns], k, kDepth, packed.data());

        std::vector<RowProduct> rows;
        for (int64_t row = 0; row < count; ++row) {
          rows.push_back({&a[row], &c[row * pitch]});
          for (int64_t k = 0; k < kDepth; ++k) {
            for (int n = 0; n < columns; ++n)
              expected[row * pitch + n] += a[k * count + row] * b[k * columns + n];
          }
        }
        multiply(panels, rows, count, packed.data(), kDepth);
        CHECK(c == expected);
      }
    }
  }
}

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

TEST_CASE("every narrow value widens to the number that it stands for") {
  for (const Element element : {Element::f16, Element::bf16, Element::e4m3}) {
    CAPTURE(element);
    std::vector<uint16_t> stored(1 << 16);
    for (size_t i = 0; i < stored.size(); ++i) stored[i] = static_cast<uint16_t>(i);
    std::vector<float> widened(stored.size());
    std::vector<double> expected(stored.size());
    read_floats(element, stored.data(), 0, widened);
    decode(element, stored.data(), expected);
    CHECK(std::equal(widened.begin(), widened.end(), expected.begin(), same));
  }
}

TEST_CASE("results round to nearest even, through ties, subnormals and overflow") {
  std::vector<float> values = {0, NAN, INFINITY, -INFINITY, 65519.996F, 65520, 3.4e38F};
  for (int exponent = -40; exponent < 6; ++exponent) {
    for (int significand = 4096; significand < 8192; ++significand) {
      values.push_back(
          std::ldexp(static_cast<float>(significand % 3 == 0 ? -significand : significand), exponent));
    }
  }
  for (const Element element : {Element::f16, Element::bf16}) {
    CAPTURE(element);
    Tensor stored(element, {std::ssize(values)});
    write_floats(element, stored.data(), 0, values);
    const std::vector<double> read = stored.values();
    CHECK(std::equal(values.begin(), values.end(), read.begin(),
                     [&](float value, double rounded) { return same(round_to(element, value), rounded); }));
  }
}

}  // namespace
}  // namespace lb::test
