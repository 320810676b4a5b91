#include "device/host_memory.hpp"

#include <algorithm>
#include <cstring>

namespace lb {
namespace {

template <class Action>
void for_each_piece(size_t bytes, const Action& action) {
  constexpr size_t kPieceBytes = size_t{256} << 10;
  constexpr size_t kThreadedBytes = size_t{2} << 20;
#pragma omp parallel for schedule(static) if (bytes >= kThreadedBytes)
  for (size_t start = 0; start < bytes; start += kPieceBytes) {
    action(start, std::min(kPieceBytes, bytes - start));
  }
}

}  // namespace

void threaded_copy(void* target, const void* source, size_t bytes) {
  for_each_piece(bytes, [&](size_t start, size_t count) {
    std::memcpy(static_cast<std::byte*>(target) + start, static_cast<const std::byte*>(source) + start,
                count);
  });
}

void threaded_fill(void* target, std::byte value, size_t bytes) {
  for_each_piece(bytes, [&](size_t start, size_t count) {
    std::memset(static_cast<std::byte*>(target) + start, static_cast<int>(value), count);
  });
}

}  // namespace lb
