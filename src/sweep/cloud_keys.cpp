#include "sweep/cloud_keys.hpp"

#include <algorithm>
#include <limits>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

int32_t parse_cell(const JsonNode& value) {
  return static_cast<int32_t>(
      value.integer(std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max()));
}

std::vector<Coord> parse_coords(const JsonNode& list) {
  std::vector<Coord> coords;
  for (const JsonNode& item : list.items()) {
    const std::vector<JsonNode> row = item.items(4);
    coords.push_back({static_cast<int32_t>(row[0].integer(0, limits::kBatches - 1)), parse_cell(row[1]),
                      parse_cell(row[2]), parse_cell(row[3])});
  }
  return coords;
}

FileReading parse_reading_keys(const JsonNode& object) {
  FileReading reading;
  if (const auto columns = object.find("columns"))
    reading.columns = static_cast<int>(columns->integer(3, kMostColumns));
  if (const auto type = object.find("type")) reading.type = type->named<BinType>("type");
  if (const auto layout = object.find("layout")) reading.layout = layout->named<ArrayLayout>("layout");
  if (const auto array = object.find("array")) reading.array = array->string();
  if (const auto header = object.find("header")) reading.header = header->boolean();
  if (const auto stride = object.find("tensor_stride")) reading.tensor_stride = stride->axes(1, INT32_MAX);
  if (const auto fields = object.find("fields")) reading.fields = parse_fields(*fields);
  return reading;
}

void parse_source(const JsonNode& object, CloudSpec& spec) {
  if (const auto files = object.find("files")) {
    for (const JsonNode& file : files->values()) {
      if (file.string().empty()) file.fail("the name is empty");
      spec.files.emplace_back(file.string());
    }
  }
  spec.reading = parse_reading_keys(object);
  if (const auto coords = object.find("coords")) spec.coords = parse_coords(*coords);
  if (const auto batches = object.find("batches")) {
    spec.batches = static_cast<int>(batches->integer(1, limits::kBatches));
  }
  if (const auto generate = object.find("generate")) spec.generate = generate->named<Generator>("generator");
  if (const auto resolution = object.find("resolution")) {
    spec.resolution = static_cast<int>(resolution->integer(1, std::numeric_limits<int>::max()));
  }
  if (const auto sizes = object.find("size")) {
    for (const JsonNode& size : sizes->values()) spec.sizes.push_back(size.integer(0, limits::kRows));
  }
  if (const auto seed = object.find("seed")) spec.seed = seed->seed();
}

void parse_grid(const JsonNode& object, CloudSpec& spec) {
  if (const auto voxel = object.find("voxel")) spec.voxel = parse_voxel(*voxel);
  if (const auto origin = object.find("origin")) spec.origin = parse_point(*origin);
  if (const auto range = object.find("range")) {
    const std::vector<JsonNode> ends = range->items(2);
    spec.range = PointRange{parse_point(ends[0]), parse_point(ends[1])};
  }
  if (const auto offset = object.find("offset")) {
    const std::vector<JsonNode> axes = offset->items(3);
    spec.offset = {parse_cell(axes[0]), parse_cell(axes[1]), parse_cell(axes[2])};
  }
  if (const auto order = object.find("order")) spec.order = order->named<RowOrder>("order");
}

std::vector<std::filesystem::path> locate_entry(const std::string& entry,
                                                const std::vector<std::filesystem::path>& folders) {
  std::string first_failure;
  for (const std::filesystem::path& folder : folders) {
    try {
      return expand_cloud_files({entry}, folder);
    } catch (const InputError& error) {
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  throw InputError(first_failure);
}

}  // namespace

FieldPlaces parse_fields(const JsonNode& value) {
  std::vector<std::string> names;
  for (const JsonNode& name : value.values()) names.push_back(name.string());
  try {
    return parse_field_places(join(names, ","));
  } catch (const InputError& error) {
    value.fail(error.what());
  }
}

CloudSpec parse_cloud(const JsonNode& object) {
  std::vector<std::string> keys{"description", "files", "coords", "batches", "generate", "resolution", "size",
                                "seed",        "voxel", "origin", "range",   "offset",   "order"};
  for (const ReadingKey& key : reading_keys()) keys.push_back(key.name);
  object.allow_keys(keys);
  if (const auto description = object.find("description")) description->string();
  CloudSpec spec;
  parse_source(object, spec);
  parse_grid(object, spec);
  try {
    check_cloud_spec(spec);
  } catch (const InputError& error) {
    object.fail(error.what());
  }
  return spec;
}

std::vector<std::filesystem::path> locate_files(const std::vector<std::filesystem::path>& typed,
                                                const std::vector<std::filesystem::path>& folders) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& entry : typed) {
    const std::vector<std::filesystem::path> found = locate_entry(entry.string(), folders);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

Point parse_point(const JsonNode& value) {
  const std::vector<JsonNode> axes = value.items(3);
  return {axes[0].real(), axes[1].real(), axes[2].real()};
}

Point parse_voxel(const JsonNode& value) {
  const Point size = value.is_list() ? parse_point(value) : Point{value.real(), value.real(), value.real()};
  if (*std::min_element(size.begin(), size.end()) <= 0) value.fail("a voxel's size must be above 0");
  return size;
}

}  // namespace lb
