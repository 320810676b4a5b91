#include "cloud/cloud_file.hpp"

#include <algorithm>

#include "cloud/format/mapped_file.hpp"
#include "cloud/format/matrix.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/scan.hpp"
#include "cloud/tensor_stride.hpp"
#include "cloud/voxelise.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr std::array kScanEndings{".bin", ".pcd.bin", ".ply", ".pcd", ".las", ".laz", ".npy"};
constexpr std::array kOtherCloudEndings{".npz", ".obj", ".ptx"};

bool is_table(const std::filesystem::path& path) {
  return std::ranges::count(kTableEndings, cloud_ending(path)) > 0;
}

std::optional<std::string> conversion_advice(const std::string& ending) {
  if (ending == ".pth" || ending == ".pt" || ending == ".pkl") {
    return text(
        "this is a Python pickle, which can run code and so is never opened. Convert it in Python: "
        "data = {}, then numpy.save(\"points.npy\", positions) with the positions in it, such as "
        "data[\"coord\"]",
        ending == ".pkl" ? "pickle.load(open(\"in.pkl\", \"rb\"))" : text("torch.load(\"in{}\")", ending));
  }
  if (ending == ".e57") {
    return "E57 is not read. Convert it: pdal translate in.e57 out.ply, or save it as PLY or LAS from "
           "CloudCompare";
  }
  return std::nullopt;
}

[[noreturn]] void refuse_ending(const std::string& ending) {
  if (const auto advice = conversion_advice(ending)) throw InputError(*advice);
  std::vector<std::string> endings(kScanEndings.begin(), kScanEndings.end());
  endings.insert(endings.end(), kTableEndings.begin(), kTableEndings.end());
  endings.insert(endings.end(), kOtherCloudEndings.begin(), kOtherCloudEndings.end());
  throw InputError(text("unknown format; the name must end in one of {}", join(endings, " ")));
}

FileCloud parse_by_ending(const std::filesystem::path& path, std::string_view bytes,
                          const FileReading& reading) {
  const std::string ending = cloud_ending(path);
  if (!is_cloud_file_name(path)) refuse_ending(ending);
  const bool named_as_colmap = lower_case(path.filename().string()).starts_with("points3d");
  if (ending == ".bin" && format::is_colmap_binary(bytes, named_as_colmap && reading == FileReading{})) {
    return format::read_colmap_binary(bytes);
  }
  if (ending == ".txt" && !reading.fields && format::is_colmap_text(bytes, named_as_colmap)) {
    return format::read_colmap_text(bytes);
  }
  if (ending.ends_with(".bin")) return format::read_bin(bytes, reading, ending == ".pcd.bin");
  if (ending == ".ply") return format::read_ply(bytes);
  if (ending == ".pcd") return format::read_pcd(bytes);
  if (ending == ".npy") return format::read_npy_cloud(bytes, reading);
  if (ending == ".npz") return format::read_npz(bytes, reading);
  if (ending == ".obj") return format::read_obj(bytes);
  if (ending == ".ptx") return format::read_ptx(bytes);
  if (ending == ".las" || ending == ".laz") return format::read_las(bytes, path);
  return format::read_table(bytes, reading, ending == ".pts");
}

// Spares reading a long table twice.
bool begins_with_points(const std::filesystem::path& path, const FileReading& reading) {
  if (!is_table(path)) return false;
  try {
    const format::MappedFile file(path);
    const std::string_view start = file.bytes().substr(0, 1 << 16);
    const FileCloud cloud =
        format::read_table(start.substr(0, start.find_last_of("\r\n") + 1), reading, false);
    return !std::ranges::all_of(cloud.positions,
                                [](const Point& point) { return format::is_whole(point[0]); });
  } catch (const InputError&) {
    return false;  // the whole file tells
  }
}

// Spares reading a folder of scans twice.
bool begins_as_dumped_bin(const std::filesystem::path& path) {
  return cloud_ending(path).ends_with(".bin") && blaming(path, [&] {
           return format::bin_begins_with_whole_numbers(format::MappedFile(path).bytes());
         });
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
  return is_scan_file_name(path) || std::ranges::count(kOtherCloudEndings, cloud_ending(path)) > 0;
}

bool is_scan_file_name(const std::filesystem::path& path) {
  return is_table(path) || std::ranges::count(kScanEndings, cloud_ending(path)) > 0;
}

bool needs_converting(const std::filesystem::path& path) {
  return conversion_advice(cloud_ending(path)).has_value();
}

bool may_hold_voxels(const std::filesystem::path& path, const FileReading& reading) {
  const std::string ending = cloud_ending(path);
  if (ending.ends_with(".bin")) return reading.type || reading.tensor_stride;
  return reading_key("fields").applies_to(ending);
}

bool is_voxel_file(const std::filesystem::path& path, const FileReading& reading) {
  const bool is_worth_reading =
      may_hold_voxels(path, reading) ? !begins_with_points(path, reading) : begins_as_dumped_bin(path);
  return is_worth_reading && read_cloud_file(path, reading).holds_voxels;
}

FileCloud read_cloud_file(const std::filesystem::path& path, const FileReading& reading) {
  return blaming(path, [&] {
    const format::MappedFile file(path);
    if (file.bytes().starts_with("version https://git-lfs")) {
      throw InputError("this is a Git LFS pointer, not the cloud; run git lfs pull");
    }
    FileCloud cloud = parse_by_ending(path, file.bytes(), reading);
    if (reading.tensor_stride) divide_by_stride(cloud, *reading.tensor_stride);
    note_lost_points(cloud);
    return cloud;
  });
}

}  // namespace lb
