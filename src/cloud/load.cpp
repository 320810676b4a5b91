#include <algorithm>
#include <utility>

#include "cloud/cloud_spec.hpp"
#include "cloud/generators.hpp"
#include "cloud/lost_points.hpp"
#include "cloud/tensor_stride.hpp"
#include "cloud/voxelise.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

bool makes_points(const CloudSpec& spec) { return !spec.files.empty() || spec.generate == Generator::street; }

VoxelGrid grid_of(const CloudSpec& spec) {
  return {spec.voxel.value_or(Point{1, 1, 1}), spec.origin, spec.range};
}

// Files or generated items. One file may hold several batch items.
size_t source_count(const CloudSpec& spec) {
  return std::max({spec.files.size(), spec.sizes.size(), size_t{1}});
}

uint64_t source_seed(const CloudSpec& spec, size_t source) { return random_bits(spec.seed, source); }

// A folder of a thousand scans gets one note, not a thousand.
class SourceReader {
 public:
  SourceReader(const CloudSpec& spec, const CloudNotes& notes) : spec_(spec), notes_(notes) {}

  FileCloud points(size_t source) {
    if (spec_.files.empty()) {
      const auto size = spec_.sizes.empty() ? std::nullopt : std::optional(spec_.sizes[source]);
      return {street_scan(size, source_seed(spec_, source))};
    }
    FileCloud cloud = read_cloud_file(spec_.files[source], spec_.reading);
    if (!cloud.holds_voxels && !spec_.voxel) {
      throw InputError(text("{}: a cloud of points needs a `voxel` size", name(source)));
    }
    if (cloud.holds_voxels && grid_of(spec_).voxel != Point{1, 1, 1})
      cloud.add_note("they are voxelised again, since `voxel` is given");
    if (notes_ && !cloud.note.empty() && cloud.note != last_note_)
      notes_(text("{}: {}", name(source), cloud.note));
    last_note_ = cloud.note;
    return cloud;
  }

  std::vector<Coord> cells(const FileCloud& cloud, size_t source) {
    std::vector<Coord> kept = cells_of(cloud, grid_of(spec_), name(source));
    const bool is_declared_empty = !spec_.sizes.empty() && spec_.sizes[source] == 0;
    if (const auto loss = is_declared_empty ? std::nullopt : why_lost(cloud, kept))
      throw InputError(text("{}: {}", name(source), *loss));
    if (const auto warning =
            notes_ ? stride_warning(cloud, spec_.reading, grid_of(spec_).voxel, kept) : std::nullopt;
        warning && *warning != std::exchange(last_warning_, *warning)) {
      notes_(text("warning: {}: {}", name(source), *warning));
    }
    return kept;
  }

  // With repeats, in any order.
  Rows rows(size_t source) {
    if (makes_points(spec_)) {
      const FileCloud cloud = points(source);
      return {cells(cloud, source), cloud.batches};
    }
    if (spec_.generate == Generator::shell) return {shell_voxels(spec_.resolution)};
    if (spec_.generate)
      return {pattern_voxels(*spec_.generate, spec_.sizes[source], source_seed(spec_, source))};
    Rows literal{*spec_.coords, std::max(spec_.batches, 1)};
    for (const Coord& row : literal.coords) literal.batches = std::max(literal.batches, row.batch + 1);
    return literal;
  }

 private:
  std::string name(size_t source) const {
    return spec_.files.empty() ? "street" : spec_.files[source].string();
  }

  const CloudSpec& spec_;
  const CloudNotes& notes_;
  std::string last_note_, last_warning_;
};

void check_totals(size_t rows, int batches) {
  if (rows > limits::kRows)
    throw InputError(text("the cloud has more than the limit of {} rows", limits::kRows));
  if (batches > limits::kBatches) {
    throw InputError(text("the batch has more than the limit of {} items", limits::kBatches));
  }
}

void move_rows(std::vector<Coord>& coords, int first_batch, const std::array<int64_t, 3>& offset) {
  const auto moved = [](int32_t cell, int64_t by) {
    if (cell + by < INT32_MIN || cell + by > INT32_MAX) {
      throw InputError(text("`offset` moves the coordinate {} to {}, out of 32 bits", cell, cell + by));
    }
    return static_cast<int32_t>(cell + by);
  };
  for (Coord& row : coords) {
    row = {row.batch + first_batch, moved(row.x, offset[0]), moved(row.y, offset[1]),
           moved(row.z, offset[2])};
  }
}

// The axis with the highest differing bit decides, x first; the sign counts as the top bit.
bool morton_less(const Coord& a, const Coord& b) {
  if (a.batch != b.batch) return a.batch < b.batch;
  int32_t Coord::*deciding = &Coord::x;
  for (int32_t Coord::*axis : {&Coord::y, &Coord::z}) {
    const auto held = static_cast<uint32_t>(a.*deciding ^ b.*deciding),
               rival = static_cast<uint32_t>(a.*axis ^ b.*axis);
    if (held < rival && held < (held ^ rival)) deciding = axis;
  }
  return a.*deciding < b.*deciding;
}

// The same seed moves lists of the same length alike.
template <class Item>
void shuffle_items(std::vector<Item>& items, uint64_t seed) {
  Random random(~seed);
  for (int64_t i = std::ssize(items) - 1; i > 0; --i) std::swap(items[i], items[random.integer(0, i)]);
}

Points points_inside(const Rows& rows, const VoxelGrid& grid, uint64_t seed) {
  Points points{.batches = rows.batches, .voxel = grid.voxel, .origin = grid.origin};
  Random random(mix_bits(seed + 1));
  for (const Coord& row : rows.coords) {
    const std::array<int32_t, 3> cell{row.x, row.y, row.z};
    for (int64_t left = random.integer(1, 3); left > 0; --left) {
      Point& point = points.positions.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        point[axis] = grid.origin[axis] + (cell[axis] + random.real(0.02, 0.98)) * grid.voxel[axis];
      }
      points.batch.push_back(row.batch);
    }
  }
  return points;
}

Points gather_points(const CloudSpec& spec, const CloudNotes& notes) {
  const VoxelGrid grid = grid_of(spec);
  Points points{.batches = 0, .voxel = grid.voxel, .origin = grid.origin};
  for (int axis = 0; axis < 3; ++axis)
    points.origin[axis] -= static_cast<double>(spec.offset[axis]) * grid.voxel[axis];
  SourceReader reader(spec, notes);
  for (size_t source = 0; source < source_count(spec); ++source) {
    const FileCloud cloud = reader.points(source);
    // Only to refuse cells past 32 bits.
    std::vector<Coord> cells = reader.cells(cloud, source);
    move_rows(cells, 0, spec.offset);
    for (size_t i = 0; i < cloud.positions.size(); ++i) {
      if (is_finite(cloud.positions[i]) && !in_range(cloud.positions[i], spec.range)) continue;
      points.positions.push_back(cloud.positions[i]);
      points.batch.push_back(points.batches + (cloud.batch.empty() ? 0 : cloud.batch[i]));
    }
    points.batches += cloud.batches;
    check_totals(points.positions.size(), points.batches);
  }
  return points;
}

}  // namespace

SharedRows load_rows(const CloudSpec& spec, const CloudNotes& notes) {
  check_cloud_spec(spec);
  SourceReader reader(spec, notes);
  std::vector<Coord> coords;
  int batches = 0;
  for (size_t source = 0; source < source_count(spec); ++source) {
    Rows part = reader.rows(source);
    sort_distinct(part.coords);
    check_totals(coords.size() + part.coords.size(), batches + part.batches);
    move_rows(part.coords, batches, spec.offset);
    coords.insert(coords.end(), part.coords.begin(), part.coords.end());
    batches += part.batches;
  }
  if (spec.order == RowOrder::morton) std::sort(coords.begin(), coords.end(), morton_less);
  if (spec.order == RowOrder::shuffled) shuffle_items(coords, spec.seed);
  return make_rows(std::move(coords), batches);
}

SharedPoints load_points(const CloudSpec& spec, const CloudNotes& notes) {
  check_cloud_spec(spec);
  const bool has_own_points = makes_points(spec) && spec.voxel;
  Points points = has_own_points ? gather_points(spec, notes)
                                 : points_inside(*load_rows(spec, notes), grid_of(spec), spec.seed);
  if (spec.order == RowOrder::shuffled) {
    shuffle_items(points.positions, spec.seed);
    shuffle_items(points.batch, spec.seed);
  }
  return std::make_shared<const Points>(std::move(points));
}

}  // namespace lb
