#include "cli/run_failures.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::cli {
namespace {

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

std::string apply_line(const runner::Setup& setup, const Result& result,
                       const std::filesystem::path& folder) {
  std::string line = text("{} apply {}", shell_word(runner::own_binary()), shell_word(folder)) +
                     option_words("--out", folder / "out") + option_words("--variant", result.variant) +
                     option_words("--config", result.config);
  for (const std::string& plugin : setup.plugins) line += option_words("--plugin", plugin);
  return line;
}

std::string folder_name(std::string id) {
  constexpr size_t kLongest = 200;
  std::ranges::replace_if(
      id, [](char letter) { return !is_plain_letter(letter); }, '_');
  return id.substr(id.size() - std::min(id.size(), kLongest));
}

}  // namespace

bool is_failure(const Result& result) {
  return result.status == Status::wrong || result.status == Status::crashed ||
         result.status == Status::timeout;
}

void say_reproducer(const runner::Setup& setup, const Result& result, double timeout_seconds,
                    report::Progress& progress) {
  std::string line = text("{} run {}", shell_word(runner::own_binary()), shell_word(setup.sweep));
  const auto add = [&](const char* option, const std::string& value) { line += option_words(option, value); };
  add("--filter", result.case_id);
  add("--variants", result.variant);
  add("--configs", result.config);
  add("--device", setup.device == "auto" ? "" : setup.device);
  add("--data-dir", setup.data_dir);
  for (const std::string& scan : setup.scans) add("--scans", scan);
  for (const std::string& plugin : setup.plugins) add("--plugin", plugin);
  add("--tuning", setup.tuning);
  if (setup.seed) add("--seed", std::to_string(*setup.seed));
  if (setup.timing) add("--timing", name_of(*setup.timing));
  if (result.status == Status::timeout) line += text(" --timeout {}", timeout_seconds);
  progress.say("  reproduce: " + line);
}

void save_failures(runner::Worker& worker, const runner::Setup& setup, const std::vector<Result>& results,
                   const std::string& root, int limit, report::Progress& progress) {
  constexpr double kSecondsEach = 3;
  std::map<std::string, int> earlier_of_variant;
  std::multimap<int, const Result*> queue;
  for (const Result& result : results) {
    if (is_failure(result)) queue.emplace(earlier_of_variant[result.variant]++, &result);
  }
  for (const auto& [rank, result] : queue) {
    if (limit-- <= 0) return;
    const std::filesystem::path folder = std::filesystem::path(root) / folder_name(result->id);
    try {
      worker.save_failure(*result, folder, kSecondsEach);
      if (!std::filesystem::exists(folder / "layer.json")) throw InputError("the worker ended too early");
      progress.say(text("Saved the case of {} as {}", result->id, folder.string()));
      progress.say("  replay: " + apply_line(setup, *result, folder));
    } catch (const std::exception& error) {
      progress.say(text("Could not save the case of {}: {}", result->id, error.what()));
    }
  }
}

}  // namespace lb::cli
