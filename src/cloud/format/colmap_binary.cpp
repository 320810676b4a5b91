#include <cstring>

#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

// points3D.bin is a count, and then for each point an id, x, y, z, three colours, an error, its track's
// length and the track.
namespace lb::format {
namespace {

constexpr size_t kColmapCountBytes = 8, kColmapIdBytes = 8, kColmapPointBytes = 51, kColmapTrackStepBytes = 8;

uint64_t colmap_count(std::string_view bytes) {
  uint64_t count = 0;
  std::memcpy(&count, bytes.data(), kColmapCountBytes);
  return count;
}

// Gives nothing if the data ends inside it.
std::optional<Point> take_colmap_point(std::string_view& data) {
  if (data.size() < kColmapPointBytes) return std::nullopt;
  const uint64_t track = colmap_count(data.substr(kColmapPointBytes - kColmapCountBytes));
  if (track > (data.size() - kColmapPointBytes) / kColmapTrackStepBytes) return std::nullopt;
  Point point;
  std::memcpy(point.data(), data.data() + kColmapIdBytes, sizeof(point));
  data.remove_prefix(kColmapPointBytes + track * kColmapTrackStepBytes);
  return point;
}

struct ColmapWalk {
  uint64_t promised = 0, present = 0;
  size_t bytes_left = 0;
};

ColmapWalk walk_colmap_points(std::string_view bytes) {
  if (bytes.size() < kColmapCountBytes) throw InputError("the file is cut off inside its count of points");
  ColmapWalk walk{colmap_count(bytes)};
  bytes.remove_prefix(kColmapCountBytes);
  while (walk.present < walk.promised && take_colmap_point(bytes)) ++walk.present;
  walk.bytes_left = bytes.size();
  return walk;
}

}  // namespace

bool is_colmap_binary(std::string_view bytes, bool named_so) {
  // As floats, a count that small is an x that no scan has and a y of 0.
  constexpr uint64_t kLargestCount = 1 << 28;
  if (bytes.size() < kColmapCountBytes || colmap_count(bytes) > kLargestCount) return false;
  const ColmapWalk walk = walk_colmap_points(bytes);
  const bool fits = walk.present == walk.promised && walk.bytes_left == 0;
  return walk.promised == 0 ? fits && named_so : fits || named_so;
}

FileCloud read_colmap_binary(std::string_view bytes) {
  const ColmapWalk walk = walk_colmap_points(bytes);
  const auto count = static_cast<int64_t>(walk.present);
  if (walk.present < walk.promised) {
    refuse_cut_off(static_cast<int64_t>(std::min<uint64_t>(walk.promised, INT64_MAX)), count,
                   "COLMAP points");
  }
  if (walk.bytes_left > 0) {
    throw InputError(text("{} bytes follow the {} COLMAP points that it counts", walk.bytes_left, count));
  }
  check_point_count(count);
  FileCloud cloud{.note = "read as COLMAP's points"};
  cloud.positions.reserve(count);
  bytes.remove_prefix(kColmapCountBytes);
  while (const std::optional<Point> point = take_colmap_point(bytes)) cloud.positions.push_back(*point);
  return cloud;
}

}  // namespace lb::format
