#include "support/gpu.hpp"

#include <algorithm>

#include "core/tensor.hpp"
#include "device/cuda/cublas.hpp"
#include "device/device_contract.hpp"

namespace lb::test {
namespace {

Buffer on_device(Device& device, Dtype dtype, const std::vector<double>& values) {
  const Tensor tensor =
      Tensor::from_values(input_element(dtype), {static_cast<int64_t>(values.size())}, values);
  Buffer buffer(device, tensor.bytes());
  buffer.upload(tensor.data());
  return buffer;
}

}  // namespace

TEST_CASE("a GPU keeps the device contract") {
  const auto device = gpu_or_skip();
  if (!device) return;
  check_round_trips(*device);
  check_poison_and_guards(*device);
  check_out_of_memory(*device);
  check_digests(*device);
  check_brackets(*device);
  check_samplers(*device);
}

TEST_CASE("work that waits without declaring it fails its capture and leaves the GPU usable") {
  const auto device = gpu_or_skip();
  if (!device) return;
  CHECK(
      contains(message_of([&] { device->sampler({[&] { device->synchronise(); }}); }), "capturing a graph"));
  check_samplers(*device);
}

TEST_CASE("cuBLAS multiplies row-major matrices inside a graph") {
  const auto device = gpu_or_skip();
  if (!device) return;
  if (const auto reason = cuda::why_no_cublas()) return skip(*reason);
  cuda::Cublas& cublas = cuda::cublas_of(*device);
  for (const Dtype dtype : {Dtype::fp32, Dtype::tf32, Dtype::fp16}) {
    for (const bool transposed : {false, true}) {
      using Values = std::vector<double>;
      const Buffer a = on_device(*device, dtype, transposed ? Values{1, 2, 10, 20} : Values{1, 10, 2, 20});
      const Buffer b =
          on_device(*device, dtype, transposed ? Values{1, 4, 2, 5, 3, 6} : Values{1, 2, 3, 4, 5, 6});
      Buffer c(*device, 6 * sizeof(float));
      const Gemm gemm{dtype, 2, 3, 2, a.data(), b.data(), c.data(), transposed, transposed, true};
      const auto sampler = device->sampler({[&] { cublas.gemm(gemm); }});
      c.poison();
      sampler->take();
      std::vector<float> product(6);
      c.download(product.data());
      CHECK(product == std::vector<float>{41, 52, 63, 82, 104, 126});
    }
  }
}

TEST_CASE("a long sum through cuBLAS has all its terms") {
  const auto device = gpu_or_skip();
  if (!device) return;
  if (const auto reason = cuda::why_no_cublas()) return skip(*reason);
  constexpr int kRows = 256, kColumns = 128, kMostTerms = 40000;
  const Buffer ones = on_device(*device, Dtype::fp16, std::vector<double>(size_t{kMostTerms} * kRows, 1));
  std::vector<float> sums(size_t{kRows} * kColumns);
  Buffer c(*device, sums.size() * sizeof(float));
  std::vector<int> lengths{39940};
  for (int terms = 1; terms < kMostTerms; terms += 65) lengths.push_back(terms);
  for (const int terms : lengths) {
    CAPTURE(terms);
    c.poison();
    cuda::cublas_of(*device).gemm(
        {Dtype::fp16, kRows, kColumns, terms, ones.data(), ones.data(), c.data(), true, false, true});
    c.download(sums.data());
    CHECK(std::ranges::count(sums, static_cast<float>(terms)) == std::ssize(sums));
  }
}

TEST_CASE("a GPU has ceilings") {
  const auto device = gpu_or_skip();
  if (!device) return;
  CHECK(device->copy_bytes_per_s() > 0);
  if (const auto reason = cuda::why_no_cublas()) return skip(*reason);
  CHECK(device->matrix_flop_per_s(Dtype::fp32) > 0);
  CHECK(device->matrix_flop_per_s(Dtype::fp16) > 0);
  CHECK((device->matrix_flop_per_s(Dtype::fp8) > 0) == (device->info().compute_capability >= 89));
}

}  // namespace lb::test
