#include "cloud/format/ply/ply_splats.hpp"

#include <map>

#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

// Each run of 256 splats has a chunk with their box. A position is 11, 10 and 11 bits of it, x at the top.
namespace lb::format {
namespace {

constexpr int64_t kSplatsPerChunk = 256;

struct SplatTable {
  std::string_view data;
  int64_t count = 0;
  std::map<std::string_view, Column> columns;

  Column column(const std::string& name) const {
    const auto found = columns.find(name);
    if (found == columns.end())
      throw InputError(text("compressed splats need a chunk element with {}", name));
    return found->second;
  }
};

SplatTable take_splat_table(std::string_view& body, const PlyElement& element) {
  SplatTable table{body, element.count};
  int64_t stride = 0;
  for (const PlyProperty& property : element.properties) {
    if (property.length_type)
      throw InputError(text("compressed splats have no list {}", excerpt(property.name)));
    table.columns[property.name] = {property.type, stride};
    stride += property.type.bytes;
  }
  for (auto& [name, column] : table.columns) column.stride = stride;
  require_records(body, element.count, stride, element.items());
  body.remove_prefix(element.count * stride);
  return table;
}

}  // namespace

std::vector<Point> read_packed_splats(std::string_view body, const PlyHeader& header) {
  SplatTable chunks, splats;
  for (const PlyElement& element : header.elements) {
    const SplatTable table = take_splat_table(body, element);
    if (element.holds_points) splats = table;
    if (element.name == "chunk") chunks = table;
  }
  const auto corners = [&](const std::string& end) {
    return read_columns(chunks.data,
                        {chunks.column(end + "_x"), chunks.column(end + "_y"), chunks.column(end + "_z")},
                        chunks.count);
  };
  const std::vector<Point> lows = corners("min"), highs = corners("max");
  if (const int64_t needed = (splats.count + kSplatsPerChunk - 1) / kSplatsPerChunk; chunks.count != needed) {
    throw InputError(text("{} compressed splats need {} chunks, not {}", splats.count, needed, chunks.count));
  }
  const Column packed = splats.column("packed_position");
  if (!packed.type.is_integer() || packed.type.bytes != 4) throw InputError("packed_position must be a uint");
  check_point_count(splats.count);

  constexpr std::array<uint32_t, 3> kShifts{21, 11, 0}, kSteps{2047, 1023, 2047};
  std::vector<Point> points(splats.count);
  for (int64_t i = 0; i < splats.count; ++i) {
    const auto bits = static_cast<uint32_t>(static_cast<int64_t>(packed.at(splats.data, i)));
    const Point &low = lows[i / kSplatsPerChunk], &high = highs[i / kSplatsPerChunk];
    for (int axis = 0; axis < 3; ++axis) {
      const double part = static_cast<double>(bits >> kShifts[axis] & kSteps[axis]) / kSteps[axis];
      // Rounded to float, as the same splats unpacked to a plain PLY are.
      points[i][axis] = static_cast<float>(low[axis] * (1 - part) + high[axis] * part);
    }
  }
  return points;
}

}  // namespace lb::format
