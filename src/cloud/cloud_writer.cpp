#include "cloud/cloud_writer.hpp"

#include <algorithm>
#include <cmath>

#include "cloud/cloud_file.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/npy.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

using Positions = std::vector<Point>;

// Columns after the third are zero.
std::string float_records(const Positions& points, size_t columns) {
  std::string bytes(points.size() * columns * sizeof(float), '\0');
  for (size_t i = 0; i < points.size(); ++i) {
    const std::array<float, 3> record{static_cast<float>(points[i][0]), static_cast<float>(points[i][1]),
                                      static_cast<float>(points[i][2])};
    std::memcpy(&bytes[i * columns * sizeof(float)], record.data(), sizeof(record));
  }
  return bytes;
}

std::string ply_file(const Positions& points) {
  return text(
             "ply\nformat binary_little_endian 1.0\nelement vertex {}\n"
             "property float x\nproperty float y\nproperty float z\nend_header\n",
             points.size()) +
         float_records(points, 3);
}

std::string pcd_file(const Positions& points) {
  return text(
             "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {0}\nHEIGHT "
             "1\n"
             "VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {0}\nDATA binary\n",
             points.size()) +
         float_records(points, 3);
}

std::string table_file(const Positions& points, std::string bytes, char separator) {
  for (const auto& [x, y, z] : points) bytes += text("{0}{3}{1}{3}{2}\n", x, y, z, separator);
  return bytes;
}

std::string npy_file(Element element, int64_t rows, int64_t columns, const void* values) {
  Tensor array(element, {rows, columns});
  if (rows > 0) std::memcpy(array.data(), values, array.bytes());
  return npy_bytes(array);
}

struct WrittenFormat {
  const char* ending;
  bool holds_floats;
  std::string (*bytes)(const Positions&);
};

constexpr WrittenFormat kWrittenFormats[] = {
    {".ply", true, ply_file},
    {".pcd", true, pcd_file},
    {".bin", true, [](const Positions& points) { return float_records(points, 4); }},
    {".pcd.bin", true, [](const Positions& points) { return float_records(points, 5); }},
    {".npy", false,
     [](const Positions& points) { return npy_file(Element::f64, std::ssize(points), 3, points.data()); }},
    {".xyz", false, [](const Positions& points) { return table_file(points, "", ' '); }},
    {".txt", false, [](const Positions& points) { return table_file(points, "", ' '); }},
    {".pts", false,
     [](const Positions& points) { return table_file(points, text("{}\n", points.size()), ' '); }},
    {".csv", false, [](const Positions& points) { return table_file(points, "x,y,z\n", ','); }}};

const WrittenFormat& written_format(const std::filesystem::path& path) {
  std::vector<std::string> endings;
  for (const WrittenFormat& format : kWrittenFormats) {
    if (cloud_ending(path) == format.ending) return format;
    endings.emplace_back(format.ending);
  }
  throw InputError(text("{}: cannot write this format; use one of {}", path.string(), join(endings, " ")));
}

Positions voxel_centres(const Rows& rows, const Point& voxel, bool as_floats) {
  constexpr int32_t kFarthestInFloat = 1 << 22;
  Positions centres;
  centres.reserve(rows.coords.size());
  for (const Coord& row : rows.coords) {
    if (as_floats && std::max({std::abs(row.x), std::abs(row.y), std::abs(row.z)}) > kFarthestInFloat) {
      throw InputError("float32 cannot tell voxels this far out apart; write an .npy or a text format");
    }
    centres.push_back({(row.x + 0.5) * voxel[0], (row.y + 0.5) * voxel[1], (row.z + 0.5) * voxel[2]});
  }
  return centres;
}

}  // namespace

int64_t write_generated_cloud(const CloudSpec& spec, const std::filesystem::path& path) {
  const WrittenFormat& format = written_format(path);
  CloudSpec sized = spec;
  sized.voxel = spec.voxel.value_or(Point{1, 1, 1});
  if (spec.generate == Generator::street) {
    if (spec.voxel) throw InputError("`street` writes its points in metres and takes no `voxel`");
    const SharedPoints points = load_points(sized);
    replace_file(path, format.bytes(points->positions));
    return points->size();
  }
  const SharedRows rows = load_rows(sized);
  const bool as_rows = !spec.voxel && cloud_ending(path) == ".npy";
  replace_file(path, as_rows ? npy_file(Element::i32, rows->size(), 4, rows->coords.data())
                             : format.bytes(voxel_centres(*rows, *sized.voxel, format.holds_floats)));
  return rows->size();
}

}  // namespace lb
