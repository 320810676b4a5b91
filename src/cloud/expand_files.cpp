#include <glob.h>

#include <algorithm>
#include <iterator>
#include <memory>

#include "cloud/cloud_file.hpp"
#include "cloud/cloud_spec.hpp"
#include "cloud/scene_folder.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

using Paths = std::vector<std::filesystem::path>;

// The base folder's own name is never a pattern.
std::string without_wildcards(const std::string& name) {
  std::string escaped;
  for (const char letter : name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

Paths matching_cloud_files(const std::filesystem::path& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, decltype(&globfree)> release(&matches, globfree);
  glob(pattern.c_str(), GLOB_NOSORT | GLOB_MARK, nullptr, &matches);
  Paths files;
  // The last are taken only to say how to convert them.
  for (const auto is_wanted : {is_scan_file_name, is_cloud_file_name, needs_converting}) {
    if (files.empty())
      std::copy_if(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc, std::back_inserter(files),
                   is_wanted);
  }
  std::sort(files.begin(), files.end());
  drop_scene_attributes(files);
  return files;
}

Paths expand_entry(const std::string& entry, const std::filesystem::path& base) {
  if (entry.empty()) throw InputError("a file name is empty");
  const std::filesystem::path path = base / entry;
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  if (!is_folder && std::filesystem::exists(path, ignored)) return {path};
  if (!is_folder && entry.find_first_of("*?[") == std::string::npos) {
    throw InputError(text("{}: no such file", path.string()));
  }
  const std::filesystem::path folder = without_wildcards(is_folder ? path : base);
  Paths files = matching_cloud_files(folder / (is_folder ? "*" : entry));
  if (files.empty()) {
    throw InputError(text("{}: {} no point-cloud file", path.string(), is_folder ? "holds" : "matches"));
  }
  return files;
}

}  // namespace

Paths expand_cloud_files(const std::vector<std::string>& entries, const std::filesystem::path& base) {
  Paths files;
  for (const std::string& entry : entries) {
    const Paths found = expand_entry(entry, base);
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

}  // namespace lb
