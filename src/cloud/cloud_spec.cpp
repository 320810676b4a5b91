#include "cloud/cloud_spec.hpp"

#include <algorithm>
#include <cmath>

#include "cloud/cloud_file.hpp"
#include "cloud/voxelise.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

// A shell has a little under 4 R^2 voxels.
constexpr int kMostResolution = 7900;

void demand(bool holds, const std::string& otherwise) {
  if (!holds) throw InputError(otherwise);
}

void check_generator(const CloudSpec& spec) {
  if (spec.generate == Generator::shell) {
    demand(spec.sizes.empty(), "`shell` takes a `resolution`, not a `size`");
    demand(spec.resolution >= 1 && spec.resolution <= kMostResolution,
           text("`shell` needs a `resolution` from 1 to {}", kMostResolution));
    return;
  }
  demand(spec.resolution == 0, "only `shell` takes a `resolution`");
  demand(spec.generate || spec.sizes.empty(), "only a generator takes a `size`");
  if (spec.generate && spec.generate != Generator::street) {
    demand(!spec.sizes.empty(), text("`{}` needs a `size`", name_of(*spec.generate)));
  }
  int64_t total = 0;
  for (const int64_t size : spec.sizes) {
    demand(size >= 0 && size <= limits::kRows - total,
           text("a `size` cannot be negative, and the limit for a cloud is {}", limits::kRows));
    total += size;
  }
}

void check_literal_rows(std::vector<Coord> coords, int batches) {
  demand(batches >= 0 && batches <= limits::kBatches,
         text("`batches` is past the limit of {}", limits::kBatches));
  std::sort(coords.begin(), coords.end());
  if (const auto row = std::adjacent_find(coords.begin(), coords.end()); row != coords.end()) {
    throw InputError(text("`coords` repeats the row [{}, {}, {}, {}]", row->batch, row->x, row->y, row->z));
  }
  const int end = batches > 0 ? batches : limits::kBatches;
  demand(coords.empty() || (coords.front().batch >= 0 && coords.back().batch < end),
         text("the batch indices in `coords` must be from 0 to {}", end - 1));
}

// A folder, or a glob such as "scans/*", is judged once it is expanded.
bool has_no_format_yet(const std::filesystem::path& file) { return !is_cloud_file_name(file); }

void check_reading(const CloudSpec& spec) {
  const int columns = spec.reading.columns;
  demand(columns == 0 || (columns >= 3 && columns <= kMostColumns),
         text("`columns` must be from 3 to {}", kMostColumns));
  for (const std::string& setting : spec.reading.settings()) {
    const ReadingKey& key = reading_key(setting.substr(0, setting.find('=')));
    const auto applies = [&](const std::filesystem::path& file) {
      return has_no_format_yet(file) || key.applies_to(cloud_ending(file));
    };
    demand(std::ranges::any_of(spec.files, applies),
           text("`{}` applies to {} files only", key.name, join(key.endings, ", ")));
  }
}

void check_grid(const CloudSpec& spec) {
  const bool is_street = spec.generate == Generator::street;
  const auto needs_no_voxel = [&](const std::filesystem::path& file) {
    return has_no_format_yet(file) || may_hold_voxels(file, spec.reading);
  };
  demand(spec.voxel || (!is_street && std::ranges::all_of(spec.files, needs_no_voxel)),
         "a cloud of points needs a `voxel` size");
  demand(!spec.range || is_street || !spec.files.empty(), "`range` applies to files and to `street` only");
  demand(is_finite(spec.origin), "`origin` must be finite");
  for (int axis = 0; axis < 3; ++axis) {
    demand(!spec.voxel || (std::isnormal((*spec.voxel)[axis]) && (*spec.voxel)[axis] > 0),
           "`voxel` must be finite and above 0");
    demand(!spec.range || spec.range->min[axis] < spec.range->max[axis],
           "`range` is [[min], [max]], with each minimum below its maximum");
    demand(spec.offset[axis] > -(int64_t{1} << 32) && spec.offset[axis] < int64_t{1} << 32,
           "`offset` moves the voxels out of 32 bits");
  }
}

}  // namespace

void check_cloud_spec(const CloudSpec& spec) {
  const std::array<bool, 3> sources{!spec.files.empty(), spec.generate.has_value(), spec.coords.has_value()};
  demand(std::count(sources.begin(), sources.end(), true) == 1,
         "a cloud needs exactly one of `files`, `generate` and `coords`");
  demand(std::max(spec.files.size(), spec.sizes.size()) <= limits::kBatches,
         text("the batch has more than the limit of {} items", limits::kBatches));
  check_generator(spec);
  demand(spec.coords || spec.batches == 0, "only `coords` takes `batches`");
  if (spec.coords) check_literal_rows(*spec.coords, spec.batches);
  check_grid(spec);
  check_reading(spec);
}

}  // namespace lb
