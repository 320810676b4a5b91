#pragma once

#include <cstddef>

namespace lb {

// memcpy and memset, on every thread if there is enough to share.
void threaded_copy(void* target, const void* source, size_t bytes);
void threaded_fill(void* target, std::byte value, size_t bytes);

}  // namespace lb
