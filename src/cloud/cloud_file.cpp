#include "cloud/cloud_file.hpp"

#include <algorithm>

#include "cloud/format/mapped_file.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/scan.hpp"
#include "cloud/voxelise.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

const std::vector<std::string>& readable_endings() {
  static const std::vector<std::string> endings{".bin", ".pcd.bin", ".ply", ".pcd", ".las", ".laz", ".npy",
                                                ".xyz", ".pts",     ".csv", ".tsv", ".txt", ".asc"};
  return endings;
}

FileCloud parse_by_ending(const std::filesystem::path& path, std::string_view bytes,
                          const FileReading& reading) {
  const std::string ending = cloud_ending(path);
  if (ending.ends_with(".bin")) return format::read_bin(bytes, reading, ending == ".pcd.bin");
  if (ending == ".ply") return format::read_ply(bytes);
  if (ending == ".pcd") return format::read_pcd(bytes);
  if (ending == ".npy") return format::read_npy_cloud(bytes, reading);
  if (ending == ".las" || ending == ".laz") return format::read_las(bytes, path);
  if (is_cloud_file_name(path)) return format::read_table(bytes, reading, ending == ".pts");
  throw InputError(text("unknown format; the name must end in one of {}", join(readable_endings(), " ")));
}

void note_lost_points(FileCloud& cloud) {
  const auto finite = std::ranges::count_if(cloud.positions, is_finite);
  if (finite > 0 && finite < std::ssize(cloud.positions))
    cloud.add_note("points with a missing or non-finite coordinate give no voxel");
}

}  // namespace

std::string cloud_ending(const std::filesystem::path& path) {
  const std::filesystem::path name = lower_case(path.filename().string());
  return name.string().ends_with(".pcd.bin") ? ".pcd.bin" : name.extension().string();
}

bool is_cloud_file_name(const std::filesystem::path& path) {
  return std::count(readable_endings().begin(), readable_endings().end(), cloud_ending(path)) > 0;
}

bool is_voxel_file(const std::filesystem::path& path) {
  return cloud_ending(path) == ".npy" && read_cloud_file(path).holds_voxels;
}

FileCloud read_cloud_file(const std::filesystem::path& path, const FileReading& reading) {
  return blaming(path, [&] {
    const format::MappedFile file(path);
    if (file.bytes().starts_with("version https://git-lfs")) {
      throw InputError("this is a Git LFS pointer, not the cloud; run git lfs pull");
    }
    FileCloud cloud = parse_by_ending(path, file.bytes(), reading);
    note_lost_points(cloud);
    return cloud;
  });
}

}  // namespace lb
