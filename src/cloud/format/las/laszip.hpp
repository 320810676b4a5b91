#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "core/rows.hpp"

namespace lb::format {

// What the decoder makes of the bytes after the last point asked for: points, noise or nothing.
using LazReadOn = std::function<std::optional<Point>()>;

struct LazIntegers {
  std::vector<Point> points;
  LazReadOn read_on;
};

// The stored X, Y and Z of a compressed LAS file, before scale and offset. LASzip is loaded on first use;
// without it the InputError says how to convert the file.
LazIntegers read_laz_integers(const std::filesystem::path& path, int64_t count);

}  // namespace lb::format
