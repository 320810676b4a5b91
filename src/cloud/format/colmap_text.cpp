#include <algorithm>
#include <set>

#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "cloud/format/scan.hpp"

// A row of points3D.txt is an id, x, y, z, three colours, an error, and a pair for each image of its track.
namespace lb::format {
namespace {

constexpr size_t kColmapFixedValues = 8;

bool has_colmap_length(const Words& row) { return row.size() >= kColmapFixedValues && row.size() % 2 == 0; }

bool looks_like_colmap_row(const Words& row) {
  const auto is_count = [](std::string_view word) { return parse_count(word).has_value(); };
  const auto is_colour = [](std::string_view word) { return parse_count(word).value_or(256) < 256; };
  return has_colmap_length(row) && is_count(row[0]) && std::all_of(&row[4], &row[7], is_colour) &&
         std::all_of(row.begin() + kColmapFixedValues, row.end(), is_count);
}

// The comments before the first row, where it leaves `lines`.
std::string_view take_colmap_comments(Lines& lines) {
  const std::string_view all = lines.rest();
  Lines ahead = lines;
  for (Words words; ahead.next_words(words) && words[0].starts_with('#');) lines = ahead;
  return all.substr(0, all.size() - lines.rest().size());
}

int64_t colmap_promise(std::string_view comments) {
  constexpr std::string_view kLabel = "Number of points: ";
  const size_t at = comments.find(kLabel);
  if (at == std::string_view::npos) return 0;
  comments.remove_prefix(at + kLabel.size());
  return parse_count(comments.substr(0, comments.find_first_not_of("0123456789"))).value_or(0);
}

}  // namespace

bool is_colmap_text(std::string_view bytes, bool named_so) {
  constexpr size_t kRowsTried = 1000;
  Lines lines(bytes);
  if (take_colmap_comments(lines).find("POINT3D_ID, X, Y, Z, R, G, B") != std::string_view::npos) return true;
  // With neither the header nor the name, only tracks of unlike lengths tell it from a table.
  std::set<std::string_view> ids;
  std::set<size_t> lengths;
  for (Words row; ids.size() < kRowsTried && lines.next_words(row);) {
    if (!looks_like_colmap_row(row) || !ids.insert(row[0]).second) return false;
    lengths.insert(row.size());
    if (named_so) return true;
  }
  return lengths.size() > 1;
}

FileCloud read_colmap_text(std::string_view bytes) {
  Lines lines(bytes);
  const int64_t promised = colmap_promise(take_colmap_comments(lines));
  check_point_count(promised);
  FileCloud cloud{.note = "read as COLMAP's points (id, x, y, z, ...)"};
  for (Words row; lines.next_words(row);) {
    if (row[0].starts_with('#')) continue;
    const char* const needs =
        "a COLMAP point needs an id, x, y, z, three colours, an error and pairs for its track";
    if (!has_colmap_length(row)) lines.refuse_short(needs);
    if (!parse_count(row[0])) lines.refuse(needs);
    cloud.positions.push_back({lines.number(row[1]), lines.number(row[2]), lines.number(row[3])});
    check_point_count(std::ssize(cloud.positions));
  }
  if (std::ssize(cloud.positions) < promised) refuse_cut_off(promised, std::ssize(cloud.positions));
  return cloud;
}

}  // namespace lb::format
