#include <algorithm>

#include "cloud/format/column_roles.hpp"
#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"
#include "cloud/format/table_header.hpp"
#include "cloud/format/zip_archive.hpp"
#include "core/files.hpp"
#include "core/npy.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

constexpr size_t kLongestNpyHeader = 1 << 17;

using NpzArrays = std::vector<ZipArchive::Member>;

// Under the names that numpy.load gives them.
NpzArrays npz_arrays(ZipArchive& archive) {
  constexpr std::string_view kEnding = ".npy";
  NpzArrays arrays = archive.members();
  std::erase_if(arrays, [&](const auto& member) { return !member.name.ends_with(kEnding); });
  if (arrays.empty()) throw InputError("the archive holds no .npy array; save it with numpy.savez");
  for (auto& array : arrays) array.name.resize(array.name.size() - kEnding.size());
  return arrays;
}

std::string npz_listing(const NpzArrays& arrays) {
  constexpr size_t kMostShown = 20;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(arrays.size(), kMostShown); ++i) names.push_back(excerpt(arrays[i].name));
  if (arrays.size() > kMostShown) names.push_back(text("and {} more", arrays.size() - kMostShown));
  return join(names, ", ");
}

template <class Wanted>
NpzArrays npz_arrays_named(NpzArrays arrays, const Wanted& is_wanted) {
  std::erase_if(arrays, [&](const auto& array) { return !is_wanted(array.name); });
  return arrays;
}

bool is_npz_position_name(const std::string& name) {
  constexpr std::array kNames{"points", "point",       "pts",         "xyz",        "coords",
                              "coord",  "coordinates", "pos",         "positions",  "position",
                              "verts",  "vertices",    "point_cloud", "pointcloud", "pc"};
  return std::ranges::count(kNames, lower_case(name)) > 0;
}

ZipArchive::Member choose_npz_array(const NpzArrays& arrays, const std::string& asked) {
  if (!asked.empty()) {
    const NpzArrays named = npz_arrays_named(arrays, [&](const std::string& name) { return name == asked; });
    // Of two with one name, NumPy takes the later.
    if (!named.empty()) return named.back();
    throw InputError(text("`array` is {}, but the arrays are {}", excerpt(asked), npz_listing(arrays)));
  }
  if (arrays.size() == 1) return arrays[0];
  NpzArrays named = npz_arrays_named(arrays, is_npz_position_name);
  // Beside positions, indices are a mesh's faces or a sample of the rows.
  if (named.empty()) {
    named = npz_arrays_named(arrays, [](const std::string& name) { return lower_case(name) == "indices"; });
  }
  if (named.size() == 1) return named[0];
  throw InputError(text("{} of its arrays is named as positions are; choose among {} with `array`",
                        named.empty() ? "none" : "more than one", npz_listing(arrays)));
}

// Refuses from the header alone what would be refused once it is unpacked.
void check_npz_promise(std::string_view start, int64_t member_bytes) {
  const NpyLayout array = parse_npy_start(start, member_bytes);
  const Shape& shape = array.shape;
  const int64_t values = std::ranges::count(shape, 0) > 0 ? 0 : element_count(shape);
  // The channels may come first or last.
  const bool has_channels = !array.structured && shape.size() > 1 && values > 0;
  check_point_count(has_channels ? values / std::min(shape.front(), shape.back()) : values);
  const int64_t promised = std::ssize(start) - std::ssize(array.data) + values * array.item_bytes;
  if (member_bytes > promised) {
    throw InputError(text("it unpacks to {} bytes, but its header accounts for {}", member_bytes, promised));
  }
}

// PyTorch Geometric keeps each point's item in "batch", and Pointcept where each item ends in "offset".
void read_npz_items(ZipArchive& archive, const NpzArrays& arrays, FileCloud& cloud) {
  const auto found = std::ranges::find_if(
      arrays, [](const auto& one) { return names_a_batch(one.name) || one.name == "offset"; });
  const auto rows = std::ssize(cloud.positions);
  if (found == arrays.end() || !cloud.batch.empty() ||
      found->bytes > 8 * cloud.positions.size() + kLongestNpyHeader)
    return;
  const std::string bytes = archive.whole(*found);
  const NpyLayout array = parse_npy(bytes);
  if (array.structured || array.shape.size() != 1 || array.shape[0] == 0) return;
  const Column values{array.fields[0].type, 0, array.item_bytes};
  if (found->name != "offset") {
    if (array.shape[0] == rows) read_batch_column(array.data, values, cloud);
    return;
  }
  if (!values.type.is_integer() || values.at(array.data, array.shape[0] - 1) != static_cast<double>(rows))
    return;
  std::vector<double> items;
  for (int64_t row = 0, item = 0; row < rows; ++row) {
    while (values.at(array.data, item) <= static_cast<double>(row)) ++item;
    items.push_back(static_cast<double>(item));
  }
  const Matrix batch = matrix_of(items, 1);
  read_batch_column(batch.data, batch.column(0), cloud);
}

}  // namespace

FileCloud read_npz(std::string_view bytes, const FileReading& reading) {
  ZipArchive archive(bytes);
  const NpzArrays arrays = npz_arrays(archive);
  const ZipArchive::Member array = choose_npz_array(arrays, reading.array);
  FileCloud cloud = blaming("the array " + excerpt(array.name), [&] {
    check_npz_promise(archive.start_of(array, kLongestNpyHeader), static_cast<int64_t>(array.bytes));
    return read_npy_cloud(archive.whole(array), reading);
  });
  if (!reading.fields) read_npz_items(archive, arrays, cloud);
  if (arrays.size() > 1 && reading.array.empty()) {
    cloud.add_note(text("read from the array {} (`array` overrides)", excerpt(array.name)));
  }
  return cloud;
}

}  // namespace lb::format
