#include "kernels/conv/gather_scatter/cublas.hpp"

#include <algorithm>

#include "core/tensor.hpp"
#include "device/buffer.hpp"
#include "kernels/common/types.hpp"
#include "support/gpu.hpp"

namespace lb::test::cublas {
namespace {

using namespace latticebench::kernels;

Buffer on_device(Device& device, Dtype dtype, const std::vector<double>& values) {
  const Tensor tensor =
      Tensor::from_values(input_element(dtype), {static_cast<int64_t>(values.size())}, values);
  Buffer buffer(device, tensor.bytes());
  buffer.upload(tensor.data());
  return buffer;
}

}  // namespace

TEST_CASE("cuBLAS multiplies row-major matrices inside a graph") {
  const auto device = gpu_or_skip();
  if (!device) return;
  if (!has_cublas()) return skip(kNoCublas);
  const Buffer workspace(*device, latticebench::kCublasWorkspaceBytes);
  const auto run = [&](const Gemm& gemm) {
    multiply(gemm, workspace.data(), static_cast<cudaStream_t>(device->stream()));
  };
  prepare_cublas();
  for (const Dtype dtype : {Dtype::fp32, Dtype::tf32, Dtype::fp16}) {
    for (const bool transposed : {false, true}) {
      using Values = std::vector<double>;
      const Buffer a = on_device(*device, dtype, transposed ? Values{1, 2, 10, 20} : Values{1, 10, 2, 20});
      const Buffer b =
          on_device(*device, dtype, transposed ? Values{1, 4, 2, 5, 3, 6} : Values{1, 2, 3, 4, 5, 6});
      Buffer c(*device, 6 * sizeof(float));
      const Gemm gemm{dtype, 2, 3, 2, a.data(), b.data(), c.data(), transposed, transposed, true};
      const auto sampler = device->sampler({[&] { run(gemm); }});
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
  if (!has_cublas()) return skip(kNoCublas);
  const Buffer workspace(*device, latticebench::kCublasWorkspaceBytes);
  const auto run = [&](const Gemm& gemm) {
    multiply(gemm, workspace.data(), static_cast<cudaStream_t>(device->stream()));
  };
  constexpr int kRows = 256, kColumns = 128, kMostTerms = 40000;
  const Buffer ones = on_device(*device, Dtype::fp16, std::vector<double>(size_t{kMostTerms} * kRows, 1));
  std::vector<float> sums(size_t{kRows} * kColumns);
  Buffer c(*device, sums.size() * sizeof(float));
  std::vector<int> lengths{39940};
  for (int terms = 1; terms < kMostTerms; terms += 65) lengths.push_back(terms);
  for (const int terms : lengths) {
    CAPTURE(terms);
    c.poison();
    run({Dtype::fp16, kRows, kColumns, terms, ones.data(), ones.data(), c.data(), true, false, true});
    c.download(sums.data());
    CHECK(std::ranges::count(sums, static_cast<float>(terms)) == std::ssize(sums));
  }
}

}  // namespace lb::test::cublas
