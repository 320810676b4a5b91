#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace lb {

// Throws InputError, naming the file, if it cannot be read or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& path, int64_t max_bytes);

// Afterwards the file holds either all of `bytes` or, if InputError is thrown, what it held before.
// Missing folders are made.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace lb
