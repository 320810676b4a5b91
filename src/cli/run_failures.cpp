#include "cli/run_failures.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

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

std::string shell_word(const std::string& word) {
  const auto is_safe = [](char letter) { return is_plain_letter(letter) || letter == '/' || letter == ':'; };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string option_words(const char* option, const std::string& value) {
  return value.empty() ? "" : text(" {} {}", option, shell_word(value));
}

std::string extension_words(const worker::Setup& setup, const Result& result) {
  std::string words;
  for (const std::string& plugin : setup.extensions.plugins) words += option_words("--plugin", plugin);
  return words + option_words("--peer", result.peer.empty() ? "" : result.variant);
}

std::string apply_line(const worker::Setup& setup, const Result& result,
                       const std::filesystem::path& folder) {
  std::string line = text("{} apply {}", shell_word(own_binary()), shell_word(folder)) +
                     option_words("--out", folder / "out") + option_words("--variant", result.variant) +
                     option_words("--config", result.config);
  return line + extension_words(setup, result);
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
  std::string line = text("{} run {}", shell_word(own_binary()), shell_word(setup.sweep));
  const auto add = [&](const char* option, const std::string& value) { line += option_words(option, value); };
  add("--filter", result.case_id);
  add("--variants", result.variant);
  add("--configs", result.config);
  add("--device", setup.device == "auto" ? "" : setup.device);
  add("--data-dir", setup.data_dir);
  for (const std::string& scan : setup.scans) add("--scans", scan);
  line += extension_words(setup, result);
  add("--tuning", setup.tuning);
  if (setup.seed) add("--seed", std::to_string(*setup.seed));
  if (setup.timing) add("--timing", name_of(*setup.timing));
  if (result.status == Status::timeout) line += text(" --timeout {}", timeout_seconds);
  progress.say("  reproduce: " + line);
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
