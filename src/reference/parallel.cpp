#include "reference/parallel.hpp"

#include <atomic>
#include <exception>

namespace lb::reference {

void for_chunks(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work) {
  if (count <= grain) {
    if (count > 0) work(0, count);
    return;
  }
  // An exception may not leave a parallel region, so the first one is carried out of it.
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
#pragma omp parallel for schedule(dynamic)
  for (int64_t first = 0; first < count; first += grain) {
    try {
      if (!failed) work(first, std::min(count, first + grain));
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

Tensor converted(const Tensor& tensor, Element element) {
  if (tensor.element() == element) return tensor;
  return tabulate(
      element, tensor.shape(), [](int64_t, double value) { return value; }, tensor);
}

Tensor gathered(const Tensor& matrix, std::span<const int32_t> rows) {
  const int64_t width = matrix.shape()[1];
  const size_t bytes = width * size_of(matrix.element());
  Tensor result(matrix.element(), {std::ssize(rows), width});
  for_chunks(std::ssize(rows), rows_per_chunk(width), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row)
      std::copy_n(matrix.data() + rows[row] * bytes, bytes, result.data() + row * bytes);
  });
  return result;
}

}  // namespace lb::reference
