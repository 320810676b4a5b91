#include "cloud/scene_folder.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "cloud/cloud_file.hpp"
#include "cloud/format/mapped_file.hpp"
#include "cloud/format/scan.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/npy.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

namespace fs = std::filesystem;

enum class Content { unknown, positions, attribute };

struct NamedFile {
  fs::path path;
  Content content = Content::unknown;
  bool has_bare_name = false;  // one word, such as "coord" or "segment20"
};

// By the last word that tells, so that "scene_color" and "point_labels" are attributes.
NamedFile by_name(const fs::path& file) {
  static const std::set<std::string, std::less<>> positions{
      "coord", "coordinate", "xyz",        "point", "pos", "position", "vert",  "vertice", "indice",
      "pc",    "cloud",      "pointcloud", "pcd",   "pt",  "loc",      "lidar", "voxel"};
  static const std::set<std::string, std::less<>> attributes{
      "color",    "colour",     "rgb",      "normal",    "segment", "instance", "label",
      "semantic", "superpoint", "strength", "intensity", "feat",    "feature",  "weight",
      "bbox",     "pose",       "mask",     "nrm",       "face",    "matrix"};
  std::string name = lower_case(file.stem().string());
  if (name == "grid_coord") return {file, Content::attribute};
  std::ranges::replace_if(
      name, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  format::Words words;
  format::split_words(name, words);
  NamedFile named{file, Content::unknown, words.size() == 1};
  for (std::string_view word : words) {
    if (word != "pos" && word.ends_with('s')) word.remove_suffix(1);
    if (positions.contains(word)) named.content = Content::positions;
    if (attributes.contains(word)) named.content = Content::attribute;
  }
  return named;
}

bool is_colmap_camera_file(const fs::path& file) {
  constexpr std::array kNames{"cameras", "images", "frames", "rigs"};
  std::error_code ignored;
  return std::ranges::count(kNames, file.stem().string()) > 0 &&
         fs::exists(file.parent_path() / ("points3D" + file.extension().string()), ignored);
}

bool is_array(const NamedFile& file) { return cloud_ending(file.path) == ".npy"; }

// Rows and columns.
std::pair<int64_t, int64_t> size_of_array(const fs::path& file) {
  const Shape shape = blaming(file, [&] { return parse_npy(format::MappedFile(file).bytes()).shape; });
  return {shape.empty() ? 0 : shape[0], shape.size() < 2 ? 1 : shape.back()};
}

// Where the positions have a name that says so.
bool is_attribute(const NamedFile& file) {
  if (file.content != Content::attribute) return false;
  if (!is_array(file)) return file.has_bare_name && reading_key("fields").applies_to(cloud_ending(file.path));
  // Such as "chair_with_normals": colours and normals alone have no more than four columns.
  const std::string name = lower_case(file.path.stem().string());
  const bool may_be_both =
      glob_matches("*?rgb*", name) || glob_matches("*?colo*r*", name) || glob_matches("*?normal*", name);
  return !may_be_both || size_of_array(file.path).second <= 4;
}

void refuse_if_rows_match(const NamedFile& positions, const NamedFile& other) {
  if (!is_array(positions) || !is_array(other)) return;
  if (size_of_array(positions.path).first != size_of_array(other.path).first) return;
  throw InputError(
      text("{} has a row for each of {}, so it may be no cloud but their attribute; name {} alone, "
           "or each file that is a cloud",
           other.path.string(), positions.path.filename().string(), positions.path.string()));
}

// Of the files of one folder.
std::vector<fs::path> attributes_among(const std::vector<NamedFile>& files) {
  const auto positions = std::ranges::find(files, Content::positions, &NamedFile::content);
  const auto unknown = std::ranges::find(files, Content::unknown, &NamedFile::content);
  const bool is_one_scene =
      std::ranges::count(files, Content::positions, &NamedFile::content) == 1 && positions->has_bare_name;
  std::vector<fs::path> attributes;
  for (const NamedFile& file : files) {
    if (is_one_scene && file.content == Content::unknown) refuse_if_rows_match(*positions, file);
    if (positions != files.end() && is_attribute(file)) attributes.push_back(file.path);
    if (positions == files.end() && unknown != files.end() && is_attribute(file))
      refuse_if_rows_match(*unknown, file);
  }
  return attributes;
}

}  // namespace

void drop_scene_attributes(std::vector<fs::path>& files) {
  std::erase_if(files, is_colmap_camera_file);
  std::map<fs::path, std::vector<NamedFile>> folders;
  for (const fs::path& file : files) folders[file.parent_path()].push_back(by_name(file));
  std::set<fs::path> attributes;
  for (const auto& [folder, own] : folders) {
    for (fs::path& file : attributes_among(own)) attributes.insert(std::move(file));
  }
  std::erase_if(files, [&](const fs::path& file) { return attributes.contains(file); });
}

}  // namespace lb
