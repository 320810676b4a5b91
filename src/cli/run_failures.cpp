#include "cli/run_failures.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "cli/reproducer.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "sweep/case_folder.hpp"

namespace lb::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestName = 200;

bool is_plain_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("-_.").find(letter) != std::string_view::npos;
}

std::string folder_name(std::string id) {
  std::ranges::replace_if(
      id, [](char letter) { return !is_plain_letter(letter); }, '_');
  return id.substr(id.size() - std::min(id.size(), kLongestName));
}

// The arrays, then layer.json.
std::vector<fs::path> case_files(const fs::path& folder) {
  std::vector<fs::path> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".npy") names.push_back(entry.path().filename());
  }
  if (fs::exists(folder / kLayerFile, ignored)) names.emplace_back(kLayerFile);
  return names;
}

// Moves the case in `staged` to `folder` or beside it, and says where it is.
fs::path move_case(const fs::path& staged, const fs::path& folder) {
  const auto is_replaced = [&](const fs::path& name) { return fs::exists(staged / name); };
  if (!fs::is_directory(folder) || !std::ranges::all_of(case_files(folder), is_replaced)) {
    fs::path beside = free_name(folder);
    fs::rename(staged, beside);
    return beside;
  }
  fs::remove(folder / kLayerFile);  // it comes back last, so a folder that has one is whole
  for (const fs::path& name : case_files(staged)) fs::rename(staged / name, folder / name);
  return folder;
}

}  // namespace

void say_reproducer(const worker::Setup& setup, const Result& result, double timeout_seconds,
                    report::Progress& progress) {
  progress.say("  reproduce: " + run_line(own_binary(), setup, result, timeout_seconds));
}

void claim_failures(FileClaims& claims, const Sweep& sweep, const std::string& root) {
  claims.may_write(root, "--failures");
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(root, ignored)) {
    const std::string name = entry.path().filename();
    const auto is_its_case = [&](const Case& one) { return name.starts_with(folder_name(one.id + "/")); };
    if (name.size() != kLongestName && std::ranges::none_of(sweep.cases, is_its_case)) continue;
    for (const fs::path& file : case_files(entry.path())) claims.may_write(entry.path() / file, "--failures");
  }
}

void save_failures(worker::Worker& worker, const worker::Setup& setup, const std::vector<Result>& results,
                   const std::string& root, int limit, report::Progress& progress) {
  constexpr double kSecondsEach = 3;
  std::map<std::string, int> earlier_of_variant;
  std::multimap<int, const Result*> queue;
  for (const Result& result : results) {
    if (is_fault(result.status)) queue.emplace(earlier_of_variant[result.variant]++, &result);
  }
  for (const auto& [rank, result] : queue) {
    if (limit-- <= 0) return;
    const fs::path staged = free_name(fs::path(root) / text(".{}.partial", getpid()));
    try {
      worker.save_failure(*result, staged, kSecondsEach);
      if (!fs::exists(staged / kLayerFile)) throw InputError("the worker ended too early");
      const fs::path folder = move_case(staged, fs::path(root) / folder_name(result->id));
      progress.say(text("Saved the case of {} as {}", result->id, folder.string()));
      progress.say("  replay: " + apply_line(setup, *result, folder));
    } catch (const std::exception& error) {
      progress.say(text("Could not save the case of {}: {}", result->id, error.what()));
    }
    std::error_code ignored;
    fs::remove_all(staged, ignored);
  }
}

}  // namespace lb::cli
