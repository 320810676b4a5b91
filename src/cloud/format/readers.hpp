#pragma once

#include <filesystem>
#include <string_view>

#include "cloud/cloud_file.hpp"

// One parser per format. Each takes a whole file's bytes and throws InputError with the cause alone.
namespace lb::format {

FileCloud read_bin(std::string_view bytes, const FileReading& reading, bool named_as_nuscenes);
// As a dump of cells does, and few scans.
bool bin_begins_with_whole_numbers(std::string_view bytes);
FileCloud read_ply(std::string_view bytes);
FileCloud read_pcd(std::string_view bytes);
FileCloud read_npy_cloud(std::string_view bytes, const FileReading& reading);
FileCloud read_npz(std::string_view bytes, const FileReading& reading);
FileCloud read_obj(std::string_view bytes);
FileCloud read_ptx(std::string_view bytes);
// LASzip opens a compressed file by its path.
FileCloud read_las(std::string_view bytes, const std::filesystem::path& path);
// XYZ, CSV and their like. In PTS a line with one number counts the points that follow.
FileCloud read_table(std::string_view bytes, const FileReading& reading, bool has_count_lines);

// COLMAP's points share their endings with other formats. `named_so` says that the file is called points3D.
bool is_colmap_text(std::string_view bytes, bool named_so);
FileCloud read_colmap_text(std::string_view bytes);
bool is_colmap_binary(std::string_view bytes, bool named_so);
FileCloud read_colmap_binary(std::string_view bytes);

}  // namespace lb::format
