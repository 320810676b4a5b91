#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cloud/file_reading.hpp"
#include "core/names.hpp"
#include "core/result.hpp"
#include "core/rows.hpp"

namespace lb {

// `street` makes points in metres, as a file does; the others make voxels.
enum class Generator { shell, street, isolated, line, plane, blocks, uniform };
LB_ENUM_NAMES(Generator, "shell", "street", "isolated", "line", "plane", "blocks", "uniform")

enum class RowOrder { sorted, morton, shuffled };
LB_ENUM_NAMES(RowOrder, "sorted", "morton", "shuffled")

// In the points' own units; the upper end is open.
struct PointRange {
  Point min, max;
  bool operator==(const PointRange&) const = default;
};

// How to make one cloud. Exactly one of `files`, `generate` and `coords` is set.
struct CloudSpec {
  std::vector<std::filesystem::path> files;  // as expand_cloud_files gives them; one batch item each
  std::optional<Generator> generate;
  std::optional<std::vector<Coord>> coords;  // literal, distinct rows
  int batches = 0;  // with `coords`: the item count, for empty items at the end; 0 takes it from the rows

  int resolution = 0;  // shell only: the side of its cube
  // One batch item each, and 0 gives an empty one: exactly that many voxels, or points for `street`.
  // `shell` takes none; `street` without any is one scan of about 120,000 points.
  std::vector<int64_t> sizes;
  uint64_t seed = 0;  // of the generator and of the shuffle

  std::optional<Point> voxel;  // needed for points: `street`, and any file that holds no voxels
  Point origin{0, 0, 0};
  std::optional<PointRange> range;
  FileReading reading;
  std::array<int64_t, 3> offset{};  // added to every voxel; the sum must fit in 32 bits
  RowOrder order = RowOrder::sorted;

  bool operator==(const CloudSpec&) const = default;
};

// Receives what the user should be told about a file, such as the column count chosen for a .bin.
using CloudNotes = std::function<void(const std::string&)>;

// Each entry is a file, a folder or a glob, relative to `base`. Folders and globs give their point-cloud
// files in name order. An entry that finds nothing is an InputError.
std::vector<std::filesystem::path> expand_cloud_files(const std::vector<std::string>& entries,
                                                      const std::filesystem::path& base);

// Reads no file. Throws InputError if settings are missing, contradict each other or pass a limit.
void check_cloud_spec(const CloudSpec& spec);

// Both check the spec first. Non-finite points, and those outside `range`, give no row.
SharedRows load_rows(const CloudSpec& spec, const CloudNotes& notes = {});
// Points whose cells are those of load_rows; non-finite ones are kept. A source of voxels gets one to three
// seeded points inside each cell.
SharedPoints load_points(const CloudSpec& spec, const CloudNotes& notes = {});

CloudSummary summarise_cloud(const Rows& rows);

}  // namespace lb
