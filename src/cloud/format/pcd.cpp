#include <algorithm>
#include <map>

extern "C" {
#include <lzf.h>
}

#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

struct PcdField {
  NumberType type;
  int64_t first_value = 0, first_byte = 0;  // within a point
  int64_t bytes = 0;
};

struct PcdHeader {
  std::array<PcdField, 3> axes;
  int64_t values = 0, bytes = 0;  // per point
  int64_t points = 0;
  std::string encoding;
};

// Each header line's values by its keyword, in lower case.
using PcdEntries = std::map<std::string, Words>;

PcdEntries read_pcd_entries(Lines& lines) {
  const Words known{"version", "fields", "columns",   "size",   "type", "count",
                    "width",   "height", "viewpoint", "points", "data"};
  PcdEntries entries;
  for (Words words; lines.next_words(words);) {
    if (words[0].starts_with('#')) continue;
    const std::string keyword = lower_case(words[0]);
    if (lines.done() && keyword != "data" && !entries.empty()) break;
    if (words.size() < 2 || std::find(known.begin(), known.end(), keyword) == known.end()) {
      lines.refuse(text("{} does not begin a PCD header line", excerpt(words[0])));
    }
    entries[keyword == "columns" ? "fields" : keyword] = Words(words.begin() + 1, words.end());
    if (keyword == "data") return entries;
  }
  throw InputError("the file is cut off inside its header: there is no DATA line");
}

int64_t pcd_count(std::string_view word, const char* keyword, double largest) {
  const std::optional<double> value = parse_real(word);
  if (!value || *value > largest || !std::all_of(word.begin(), word.end(), is_digit)) {
    throw InputError(text("{} is {}, not a count up to {:.0f}", keyword, excerpt(word), largest));
  }
  return static_cast<int64_t>(*value);
}

// Old versions leave SIZE, TYPE and COUNT out.
Words pcd_per_field(const PcdEntries& entries, const char* keyword, std::string_view usual) {
  const size_t fields = entries.at("fields").size();
  const auto entry = entries.find(lower_case(keyword));
  Words values = entry == entries.end() ? Words(fields, usual) : entry->second;
  if (values.size() != fields) {
    throw InputError(text("{} has {} values for {} fields", keyword, values.size(), fields));
  }
  return values;
}

NumberType pcd_type(std::string_view letter, std::string_view size) {
  const std::string kind = lower_case(letter);
  NumberType type{NumberType::Kind::real, static_cast<int>(pcd_count(size, "SIZE", 8))};
  if (kind == "i") type.kind = NumberType::Kind::signed_integer;
  if (kind == "u") type.kind = NumberType::Kind::unsigned_integer;
  if (!type.is_valid() || (!type.is_integer() && kind != "f")) {
    throw InputError(text("TYPE {} with SIZE {} is no number type", excerpt(letter), type.bytes));
  }
  return type;
}

int64_t pcd_points(const PcdEntries& entries) {
  const auto stated = [&](const char* keyword, double largest) -> std::optional<int64_t> {
    const auto entry = entries.find(lower_case(keyword));
    if (entry == entries.end()) return std::nullopt;
    return pcd_count(entry->second[0], keyword, largest);
  };
  const std::optional<int64_t> points = stated("POINTS", 1e15);
  const std::optional<int64_t> width = stated("WIDTH", 1e12);
  if (!points && !width) throw InputError("the header has neither POINTS nor WIDTH");
  const int64_t grid = width ? *width * stated("HEIGHT", 1e6).value_or(1) : 0;
  // PCL writes an unset grid as 0 by 0.
  if (points && grid != 0 && grid != *points) {
    throw InputError(text("POINTS is {}, but WIDTH times HEIGHT is {}", *points, grid));
  }
  return points.value_or(grid);
}

PcdHeader read_pcd_header(Lines& lines) {
  const PcdEntries entries = read_pcd_entries(lines);
  if (!entries.contains("fields")) throw InputError("the header has no FIELDS line");
  const Words sizes = pcd_per_field(entries, "SIZE", "4");
  const Words types = pcd_per_field(entries, "TYPE", "F");
  const Words counts = pcd_per_field(entries, "COUNT", "1");
  PcdHeader header{.points = pcd_points(entries), .encoding = lower_case(entries.at("data")[0])};
  std::vector<PcdField> fields;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const NumberType type = pcd_type(types[i], sizes[i]);
    const int64_t count = pcd_count(counts[i], "COUNT", 1e6);
    fields.push_back({type, header.values, header.bytes, count * type.bytes});
    header.values += count;
    header.bytes += count * type.bytes;
  }
  const std::array<size_t, 3> places = find_axes(entries.at("fields"));
  for (int axis = 0; axis < 3; ++axis) {
    header.axes[axis] = fields[places[axis]];
    if (header.axes[axis].bytes == 0) throw InputError(text("the field {} has COUNT 0", "xyz"[axis]));
  }
  return header;
}

std::vector<Point> ascii_pcd_points(Lines& lines, const PcdHeader& header) {
  if (const int64_t most = lines.most_left(); header.points > most) refuse_cut_off(header.points, most);
  check_point_count(header.points);
  std::vector<Point> points;
  for (Words words; lines.next_words(words);) {
    if (std::ssize(points) == header.points) lines.refuse("more points than the header declares");
    if (std::ssize(words) < header.values && lines.done()) lines.refuse(kCutOffInLine);
    if (std::ssize(words) != header.values) {
      lines.refuse(text("{} values, but the header declares {}", words.size(), header.values));
    }
    Point& point = points.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      point[axis] = lines.number(words[header.axes[axis].first_value], header.axes[axis].type);
    }
  }
  if (std::ssize(points) < header.points) refuse_cut_off(header.points, std::ssize(points));
  return points;
}

std::string unpack_pcd(std::string_view data, const PcdHeader& header) {
  // LZF's longest match turns 3 bytes into 264.
  constexpr int64_t kBestRatio = 88;
  const NumberType size_type{NumberType::Kind::unsigned_integer, 4};
  if (data.size() < 8) throw InputError("the file is cut off before its compressed points");
  const auto packed = static_cast<int64_t>(size_type.read(data.data()));
  const auto unpacked = static_cast<int64_t>(size_type.read(data.data() + 4));
  data.remove_prefix(8);
  require_records(data, packed, 1, "compressed bytes");
  if (unpacked % header.bytes != 0 || unpacked / header.bytes != header.points) {
    throw InputError(
        text("the header promises {} points of {} bytes, but the compressed block holds {} bytes",
             header.points, header.bytes, unpacked));
  }
  if (unpacked > packed * kBestRatio) {
    throw InputError(
        text("the header promises {} bytes, which {} compressed ones cannot hold", unpacked, packed));
  }
  std::string bytes(unpacked, '\0');
  if (lzf_decompress(data.data(), packed, bytes.data(), unpacked) != unpacked) {
    throw InputError("the compressed points are damaged");
  }
  return bytes;
}

// A compressed file stores field after field, a plain one point after point.
std::array<Column, 3> pcd_columns(const PcdHeader& header, bool by_field) {
  std::array<Column, 3> columns;
  std::transform(header.axes.begin(), header.axes.end(), columns.begin(), [&](const PcdField& field) {
    return by_field ? Column{field.type, field.first_byte * header.points, field.bytes}
                    : Column{field.type, field.first_byte, header.bytes};
  });
  return columns;
}

}  // namespace

FileCloud read_pcd(std::string_view bytes) {
  Lines lines(bytes);
  const PcdHeader header = read_pcd_header(lines);
  if (header.encoding == "ascii") return {ascii_pcd_points(lines, header)};
  if (header.encoding == "binary") {
    require_records(lines.rest(), header.points, header.bytes);
    return {read_columns(lines.rest(), pcd_columns(header, false), header.points)};
  }
  if (header.encoding != "binary_compressed") lines.refuse(text("unknown DATA {}", excerpt(header.encoding)));
  if (header.points == 0) return {};
  const std::string unpacked = unpack_pcd(lines.rest(), header);
  return {read_columns(unpacked, pcd_columns(header, true), header.points)};
}

}  // namespace lb::format
