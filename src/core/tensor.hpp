#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/dtype.hpp"

namespace lb {

using Shape = std::vector<int64_t>;
int64_t element_count(const Shape& shape);

// Rounds to nearest, ties to even. Overflow gives infinity, or NaN for e4m3, which has none.
double round_to(Element element, double value);
void encode(Element element, std::span<const double> values, void* stored);
void decode(Element element, const void* stored, std::span<double> values);

// A row-major host array, stored exactly as a device holds it. Copies share their bytes.
class Tensor {
 public:
  Tensor() = default;
  // The contents start undefined, so that the threads which fill a large tensor also fault its pages in.
  Tensor(Element element, Shape shape);
  static Tensor from_values(Element element, Shape shape, std::span<const double> values);

  Element element() const { return element_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }
  size_t bytes() const { return static_cast<size_t>(size_) * size_of(element_); }
  std::byte* data() { return storage_.get(); }
  const std::byte* data() const { return storage_.get(); }
  template <class T>
  T* as() {
    return reinterpret_cast<T*>(data());
  }
  template <class T>
  const T* as() const {
    return reinterpret_cast<const T*>(data());
  }

  void read(int64_t first, std::span<double> values) const;
  void write(int64_t first, std::span<const double> values);
  double at(int64_t index) const;
  std::vector<double> values() const;

 private:
  Element element_ = Element::f32;
  Shape shape_;
  int64_t size_ = 0;
  std::shared_ptr<std::byte> storage_;
};

}  // namespace lb
