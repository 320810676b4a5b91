#include <algorithm>
#include <map>

#include "core/result_json.hpp"
#include "core/text.hpp"
#include "stats/compare.hpp"
#include "stats/matching.hpp"

namespace lb::stats {

std::vector<std::filesystem::path> run_files(const std::filesystem::path& file_or_folder) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  if (!std::filesystem::is_directory(file_or_folder, error)) return {file_or_folder};
  for (const auto& entry : std::filesystem::directory_iterator(file_or_folder, error)) {
    if (glob_matches("[!.]*.json", lower_case(entry.path().filename().string())))
      files.push_back(entry.path());
  }
  if (error) throw InputError(text("{}: cannot read: {}", file_or_folder.string(), error.message()));
  if (files.empty()) throw InputError(text("{}: the folder holds no .json file", file_or_folder.string()));
  std::sort(files.begin(), files.end());
  return files;
}

std::vector<ResultFile> read_runs(const std::filesystem::path& file_or_folder) {
  const std::vector<std::filesystem::path> files = run_files(file_or_folder);
  if (files.size() == 1) return {read_result_file(files.front())};
  std::vector<ResultFile> runs;
  std::map<std::string, std::string> names;  // by content
  for (const std::filesystem::path& file : files) {
    runs.push_back(read_result_file(file));
    // Copies agree exactly, which would pass for a machine with no noise.
    if (const auto [first, is_new] = names.emplace(result_file_text(runs.back()), file); !is_new) {
      throw InputError(text("{} and {} are copies of one run", first->second, file.string()));
    }
    const std::string both = text("{} and {}", files.front().string(), file.string());
    if (const auto difference = conditions_differ(runs.front().environment, runs.back().environment)) {
      throw InputError(text("{} are not repeats of one run: {}", both, *difference));
    }
    if (runs.front().shard.value_or(Shard()).index != runs.back().shard.value_or(Shard()).index) {
      throw InputError(text("{} are shards, not repeats of one run: join them with `merge` first", both));
    }
  }
  return runs;
}

}  // namespace lb::stats
