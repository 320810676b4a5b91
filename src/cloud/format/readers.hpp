#pragma once

#include <filesystem>
#include <string_view>

#include "cloud/cloud_file.hpp"

// One parser per format. Each takes a whole file's bytes and throws InputError with the cause alone.
namespace lb::format {

FileCloud read_bin(std::string_view bytes, const FileReading& reading, bool named_as_nuscenes);
FileCloud read_ply(std::string_view bytes);
FileCloud read_pcd(std::string_view bytes);
FileCloud read_npy_cloud(std::string_view bytes, const FileReading& reading);
// LASzip opens a compressed file by its path.
FileCloud read_las(std::string_view bytes, const std::filesystem::path& path);
// XYZ, CSV and their like. In PTS a line with one number counts the points that follow.
FileCloud read_table(std::string_view bytes, const FileReading& reading, bool has_count_lines);

}  // namespace lb::format
