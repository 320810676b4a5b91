#include "cloud/format/ply/ply_header.hpp"

#include <algorithm>

#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

NumberType ply_type(const Lines& lines, std::string_view word, bool big_endian) {
  using Kind = NumberType::Kind;
  struct Spelling {
    std::string_view old_name, new_name;
    Kind kind;
    int bytes;
  };
  constexpr Spelling kSpellings[] = {
      {"char", "int8", Kind::signed_integer, 1},   {"uchar", "uint8", Kind::unsigned_integer, 1},
      {"short", "int16", Kind::signed_integer, 2}, {"ushort", "uint16", Kind::unsigned_integer, 2},
      {"int", "int32", Kind::signed_integer, 4},   {"uint", "uint32", Kind::unsigned_integer, 4},
      {"int64", "int64", Kind::signed_integer, 8}, {"uint64", "uint64", Kind::unsigned_integer, 8},
      {"half", "float16", Kind::real, 2},          {"float", "float32", Kind::real, 4},
      {"double", "float64", Kind::real, 8}};
  const std::string name = lower_case(word);
  for (const Spelling& known : kSpellings) {
    if (name == known.old_name || name == known.new_name) return {known.kind, known.bytes, big_endian};
  }
  lines.refuse(text("unknown property type {}", excerpt(word)));
}

PlyProperty ply_property(const Lines& lines, const Words& words, bool big_endian) {
  if (lower_case(words[1]) != "list") return {words[2], ply_type(lines, words[1], big_endian)};
  if (words.size() < 5) lines.refuse("a list property needs two types and a name");
  const NumberType length_type = ply_type(lines, words[2], big_endian);
  if (!length_type.is_integer()) lines.refuse("a list's length must have an integer type");
  return {words[4], ply_type(lines, words[3], big_endian), length_type};
}

void mark_ply_points(PlyHeader& header) {
  const auto vertex = std::find_if(header.elements.begin(), header.elements.end(),
                                   [](const auto& element) { return lower_case(element.name) == "vertex"; });
  if (vertex == header.elements.end()) throw InputError("the header declares no vertex element");
  vertex->holds_points = true;
  if (vertex->count == 0) return;
  Words names;
  for (const PlyProperty& property : vertex->properties) names.push_back(property.name);
  header.packed_splats = !header.ascii && std::ranges::count(names, "packed_position") > 0 &&
                         std::ranges::count(names, "x") == 0;
  if (header.packed_splats) return;
  const std::array<size_t, 3> places = find_axes(names);
  for (int axis = 0; axis < 3; ++axis) {
    PlyProperty& property = vertex->properties[places[axis]];
    if (property.length_type) throw InputError(text("the vertex property {} is a list", property.name));
    property.axis = axis;
  }
}

}  // namespace

std::string PlyElement::items() const { return holds_points ? "points" : excerpt(name) + " elements"; }

PlyHeader read_ply_header(Lines& lines) {
  Words words;
  if (!lines.next_words(words) || lower_case(words[0]) != "ply") {
    throw InputError("not a PLY file: it does not begin with \"ply\"");
  }
  PlyHeader header;
  std::string encoding;
  while (lines.next_words(words)) {
    const std::string keyword = lower_case(words[0]);
    if (keyword == "end_header" && !encoding.empty()) {
      mark_ply_points(header);
      std::erase_if(header.elements, [](const PlyElement& element) {
        return element.count == 0 || element.properties.empty();
      });
      return header;
    }
    if (lines.done()) break;
    if (keyword == "comment" || keyword == "obj_info") continue;
    if (keyword == "format" && words.size() >= 2 && encoding.empty()) {
      encoding = lower_case(words[1]);
      header.ascii = encoding == "ascii";
      if (!header.ascii && encoding != "binary_little_endian" && encoding != "binary_big_endian") {
        lines.refuse(text("unknown format {}", excerpt(words[1])));
      }
    } else if (encoding.empty()) {
      lines.refuse("the header has no format line");
    } else if (keyword == "element" && words.size() == 3) {
      header.elements.push_back({words[1], lines.count(words[2])});
    } else if (keyword == "property" && words.size() >= 3 && !header.elements.empty()) {
      header.elements.back().properties.push_back(
          ply_property(lines, words, encoding == "binary_big_endian"));
    } else {
      lines.refuse(text("cannot read the header line that begins with {}", excerpt(words[0])));
    }
  }
  throw InputError("the file is cut off inside its header: there is no end_header");
}

}  // namespace lb::format
