#include "kernels/conv/gather_scatter/gemm.hpp"

#include "core/dtype.hpp"
#include "core/random.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using latticebench::kernels::Gemm;

float element_at(const void* matrix, int row, int column, int rows, int columns, bool transposed, int pitch) {
  if (transposed) {
    std::swap(row, column);
    columns = rows;
  }
  return static_cast<const float*>(matrix)[row * (pitch > 0 ? pitch : columns) + column];
}

std::vector<float> product_of(const std::vector<Gemm>& parts) {
  std::vector<float> c(static_cast<size_t>(parts.at(0).m) * parts.at(0).n, 7);
  for (const Gemm& part : parts) {
    for (int i = 0; i < part.m * part.n; ++i) {
      if (!part.accumulate) c[i] = 0;
      for (int term = 0; term < part.k; ++term) {
        c[i] += element_at(part.a, i / part.n, term, part.m, part.k, part.a_transposed, part.a_pitch) *
                element_at(part.b, term, i % part.n, part.k, part.n, part.b_transposed, part.b_pitch);
      }
    }
  }
  return c;
}

}  // namespace

TEST_CASE("a product with its tail apart is the same product, and its long sums are whole blocks") {
  Random random(1);
  const auto draw = [&](int low, int high) { return static_cast<int>(random.integer(low, high)); };
  std::vector<float> values(10000);
  for (float& value : values) value = static_cast<float>(draw(-3, 3));
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    Gemm gemm{Dtype::fp32, draw(1, 5), draw(1, 5), draw(1, 1000), values.data(), &values[100]};
    gemm.a_transposed = draw(0, 1) == 1;
    gemm.b_transposed = draw(0, 1) == 1;
    gemm.accumulate = draw(0, 1) == 1;
    gemm.a_pitch = draw(0, 1) * ((gemm.a_transposed ? gemm.m : gemm.k) + 2);
    gemm.b_pitch = draw(0, 1) * ((gemm.b_transposed ? gemm.k : gemm.n) + 3);
    const std::vector<Gemm> parts = with_tail_apart(gemm);
    CHECK(product_of(parts) == product_of({gemm}));
    for (const Gemm& part : parts) CHECK((part.k <= 256 || part.k % 64 == 0));
  }
}

TEST_CASE("a 16-bit product is split only if it is stored in fp32") {
  const std::vector<uint16_t> halves(size_t{300} * 8);
  Gemm gemm{Dtype::fp16, 1, 8, 300, halves.data(), halves.data()};
  CHECK(with_tail_apart(gemm).size() == 1);
  gemm.c_fp32 = true;
  const Gemm tail = with_tail_apart(gemm).at(1);
  CHECK(tail.k == 44);
  CHECK(tail.a == &halves[256]);
  CHECK(tail.b == &halves[size_t{256} * 8]);
}

}  // namespace lb::test
