#include "cloud/file_reading.hpp"

#include <algorithm>

#include "cloud/format/scan.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

[[noreturn]] void refuse_value(const std::string& key, std::string_view value, const std::string& wanted) {
  throw InputError(text("`{}` must be {}, not {}", key, wanted, format::excerpt(value)));
}

template <class Enum>
Enum named_value(const std::string& key, const std::string& value) {
  const std::optional<Enum> named = from_name<Enum>(value);
  if (!named) refuse_value(key, value, "one of " + join(names_of(Enum{}), ", "));
  return *named;
}

Axes parse_stride(const std::string& key, const std::string& value) {
  const std::vector<int> strides = separated_numbers(value, "x", 1, INT32_MAX);
  if (strides.size() == 1) return {strides[0], strides[0], strides[0]};
  if (strides.size() != 3) refuse_value(key, value, "a whole number above 0, or three such as 2x2x1");
  return {strides[0], strides[1], strides[2]};
}

}  // namespace

size_t FieldPlaces::least_columns() const { return std::max(std::ranges::max(axes), batch.value_or(0)) + 1; }

std::string FieldPlaces::names() const {
  std::vector<std::string> names(least_columns(), "_");
  for (int axis = 0; axis < 3; ++axis) names[axes[axis]] = "xyz"[axis];
  if (batch) names[*batch] = "batch";
  return join(names, ",");
}

FieldPlaces parse_field_places(std::string_view names) {
  std::string spaced = lower_case(names);
  std::ranges::replace(spaced, ',', ' ');
  format::Words words;
  format::split_words(spaced, words);
  const auto count = [&](std::string_view name) { return std::ranges::count(words, name); };
  const auto place = [&](std::string_view name) -> size_t {
    return std::ranges::find(words, name) - words.begin();
  };
  const bool has_each_axis = count("x") == 1 && count("y") == 1 && count("z") == 1;
  const bool has_gap = std::ranges::count(names, ',') >= std::ssize(words);
  if (!has_each_axis || has_gap || count("batch") > 1 ||
      3 + count("batch") + count("_") != std::ssize(words)) {
    refuse_value("fields", names, "the first columns' names: x, y, z, perhaps batch, and _ for each to skip");
  }
  return {{place("x"), place("y"), place("z")},
          count("batch") == 1 ? std::optional(place("batch")) : std::nullopt};
}

const std::vector<ReadingKey>& reading_keys() {
  static const std::vector<ReadingKey> keys = [] {
    const std::vector<std::string> bins{".pcd.bin", ".bin"}, arrays{".npy", ".npz"},
        tables(kTableEndings.begin(), kTableEndings.end());
    std::vector<std::string> binary = bins;
    binary.insert(binary.end(), arrays.begin(), arrays.end());
    std::vector<std::string> all = binary;
    all.insert(all.end(), tables.begin(), tables.end());
    return std::vector<ReadingKey>{
        {"columns", "N", "Numbers per point of a .bin", bins},
        {"type", "TYPE", "Of a .bin's numbers: " + join(names_of(BinType{}), ", "), bins},
        {"fields", "NAMES", "What the first columns hold, such as batch,z,y,x or _,x,y,z", all},
        {"layout", "LAYOUT", "Of an array or a .bin: " + join(names_of(ArrayLayout{}), ", "), binary},
        {"array", "NAME", "The array of an .npz that holds the points", {".npz"}},
        {"header", "BOOL", "Whether a table's first row of numbers is a header: true or false", tables},
        {"tensor_stride", "N", "Divides coordinates that count the cells of a finer level", all}};
  }();
  return keys;
}

const ReadingKey& reading_key(const std::string& name) {
  std::vector<std::string> known;
  for (const ReadingKey& key : reading_keys()) {
    if (key.name == name) return key;
    known.push_back(key.name);
  }
  throw InputError(text("{} is not one of the settings {}", format::excerpt(name), join(known, ", ")));
}

bool ReadingKey::applies_to(const std::string& ending) const {
  return std::ranges::count(endings, ending) > 0;
}

void FileReading::set(const std::string& typed_key, const std::string& value) {
  const std::string& key = reading_key(typed_key).name;
  if (key == "columns") {
    const std::vector<int> count = separated_numbers(value, "x", 3, kMostColumns);
    if (count.size() != 1) refuse_value(key, value, text("from 3 to {}", kMostColumns));
    columns = count[0];
  } else if (key == "type") {
    type = named_value<BinType>(key, value);
  } else if (key == "fields") {
    fields = parse_field_places(value);
  } else if (key == "layout") {
    layout = named_value<ArrayLayout>(key, value);
  } else if (key == "array") {
    if (value.empty()) refuse_value(key, value, "a name");
    array = value;
  } else if (key == "header") {
    if (value != "true" && value != "false") refuse_value(key, value, "true or false");
    header = value == "true";
  } else {
    tensor_stride = parse_stride(key, value);
  }
}

std::vector<std::string> FileReading::settings() const {
  std::vector<std::string> all;
  if (columns != 0) all.push_back(text("columns={}", columns));
  if (type) all.push_back("type=" + name_of(*type));
  if (fields) all.push_back("fields=" + fields->names());
  if (layout) all.push_back("layout=" + name_of(*layout));
  if (!array.empty()) all.push_back("array=" + array);
  if (header) all.push_back(text("header={}", *header));
  if (tensor_stride) all.push_back("tensor_stride=" + axes_text(*tensor_stride));
  return all;
}

FileReading parse_reading(const std::vector<std::string>& settings) {
  FileReading reading;
  for (const std::string& setting : settings) {
    const size_t equals = setting.find('=');
    reading.set(setting.substr(0, equals), equals == std::string::npos ? "" : setting.substr(equals + 1));
  }
  return reading;
}

}  // namespace lb
