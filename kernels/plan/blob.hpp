#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>

namespace latticebench::kernels {

// A small value of a type that only its writer and reader know. Unlike std::any, it never allocates.
template <size_t kBytes>
class Blob {
 public:
  Blob() = default;
  template <class T>
  explicit Blob(const T& value) {
    static_assert(kSize<T> <= kBytes && std::is_trivially_copyable_v<T>);
    std::memcpy(bytes_.data(), &value, kSize<T>);
  }

  template <class T>
  T as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes_.data(), kSize<T>);
    return value;
  }

 private:
  template <class T>
  static constexpr size_t kSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer

  std::array<std::byte, kBytes> bytes_{};
};

}  // namespace latticebench::kernels
