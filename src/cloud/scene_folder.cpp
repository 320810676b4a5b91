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

// By the last word that tells, so that "scene_color" and "point_labels" are attributes.
Content content_by_name(const fs::path& file) {
  static const std::set<std::string, std::less<>> positions{
      "coord", "coordinate", "xyz", "point", "pos", "position", "vert", "vertice", "indice", "pc", "pt"};
  static const std::set<std::string, std::less<>> attributes{
      "color",    "colour",    "rgb",  "normal",  "segment", "instance", "label", "semantic", "superpoint",
      "strength", "intensity", "feat", "feature", "weight",  "bbox",     "pose",  "mask"};
  std::string name = lower_case(file.stem().string());
  std::ranges::replace_if(
      name, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  format::Words words;
  format::split_words(name, words);
  Content content = Content::unknown;
  for (std::string_view word : words) {
    if (word != "pos" && word.ends_with('s')) word.remove_suffix(1);
    if (positions.contains(word)) content = Content::positions;
    if (attributes.contains(word)) content = Content::attribute;
  }
  return content;
}

bool is_colmap_camera_file(const fs::path& file) {
  constexpr std::array kNames{"cameras", "images", "frames", "rigs"};
  std::error_code ignored;
  return std::ranges::count(kNames, file.stem().string()) > 0 &&
         fs::exists(file.parent_path() / ("points3D" + file.extension().string()), ignored);
}

int64_t rows_of_array(const fs::path& file) {
  const Shape shape = blaming(file, [&] { return parse_npy(format::MappedFile(file).bytes()).shape; });
  return shape.empty() ? 0 : shape[0];
}

}  // namespace

void drop_scene_attributes(std::vector<fs::path>& files) {
  std::erase_if(files, is_colmap_camera_file);
  const auto is_array = [](const fs::path& file) { return cloud_ending(file) == ".npy"; };
  std::map<fs::path, std::vector<fs::path>> positions;  // by folder
  for (const fs::path& file : files) {
    if (is_array(file) && content_by_name(file) == Content::positions)
      positions[file.parent_path()].push_back(file);
  }
  std::erase_if(files, [&](const fs::path& file) {
    const auto scene = positions.find(file.parent_path());
    if (scene == positions.end() || !is_array(file)) return false;
    const Content content = content_by_name(file);
    const fs::path& own = scene->second.front();
    if (content == Content::unknown && scene->second.size() == 1 &&
        rows_of_array(file) == rows_of_array(own)) {
      throw InputError(
          text("{} has a row for each of {}, so it may be no cloud but their attribute; name {} "
               "alone, or each file that is a cloud",
               file.string(), own.filename().string(), own.string()));
    }
    return content == Content::attribute;
  });
}

}  // namespace lb
