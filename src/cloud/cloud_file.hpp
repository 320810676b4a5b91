#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cloud/file_reading.hpp"
#include "core/rows.hpp"

namespace lb {

// What one file holds.
struct FileCloud {
  std::vector<Point> positions;  // in the file's order, non-finite ones included
  bool holds_voxels = false;     // integer cell coordinates, which need no voxel size
  std::vector<int32_t> batch;    // per point; empty unless the file has a batch column
  int batches = 1;
  std::string note;  // a choice that the reader made, for the user to check

  void add_note(const std::string& remark) { note += note.empty() ? remark : "; " + remark; }
};

// The name's ending chooses the format. Throws InputError, naming the file and the cause.
FileCloud read_cloud_file(const std::filesystem::path& path, const FileReading& reading = {});

// Of any format that is read.
bool is_cloud_file_name(const std::filesystem::path& path);
// Without .npz, .obj and .ptx, which beside such scans are more often a calibration, a mesh or a kernel.
bool is_scan_file_name(const std::filesystem::path& path);
// Of a format that read_cloud_file refuses with how to convert it.
bool needs_converting(const std::filesystem::path& path);

// Whether it is an array, a table, or a .bin that is said to hold other things than scanned points.
bool may_hold_voxels(const std::filesystem::path& path, const FileReading& reading);
// Whether it holds cells rather than points. Throws as read_cloud_file does.
bool is_voxel_file(const std::filesystem::path& path, const FileReading& reading);

// In lower case, with its dot. nuScenes' ".pcd.bin" counts as one ending.
std::string cloud_ending(const std::filesystem::path& path);

}  // namespace lb
