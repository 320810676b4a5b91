#pragma once

#include <filesystem>

#include "core/result.hpp"

namespace lb {

// Throws InputError, naming the file, if it cannot be read.
SourceFile source_file(const std::filesystem::path& path);

}  // namespace lb
