#include "cli/reproducer.hpp"

#include <algorithm>
#include <cctype>

#include "cli/run_options.hpp"
#include "core/text.hpp"

namespace lb::cli {
namespace {

std::string shell_word(const std::string& word) {
  const auto is_safe = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("-_./:").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string option_words(const char* option, const std::string& value) {
  return value.empty() ? "" : text(" {} {}", option, shell_word(value));
}

std::string repeated_words(const char* option, const std::vector<std::string>& values) {
  std::string words;
  for (const std::string& value : values) words += option_words(option, value);
  return words;
}

std::string words_unless_default(const char* option, double value, double by_default) {
  return value == by_default ? "" : text(" {} {:.12g}", option, value);
}

std::string extension_words(const worker::Setup& setup, const Result& result) {
  return repeated_words("--plugin", setup.extensions.plugins) +
         option_words("--peer", result.peer.empty() ? "" : result.variant);
}

std::string case_words(const worker::Setup& setup, const worker::JobChoice& choice) {
  return " " + shell_word(setup.sweep) + repeated_words("--filter", choice.filters) +
         option_words("--variants", choice.variants) + option_words("--configs", choice.configs) +
         option_words("--device", setup.device == "auto" ? "" : setup.device) +
         option_words("--data-dir", setup.data_dir) + repeated_words("--scans", setup.scans) +
         repeated_words("--scans-as", setup.scans_as) +
         option_words("--seed", setup.seed ? std::to_string(*setup.seed) : "") +
         option_words("--timing", setup.timing ? name_of(*setup.timing) : "");
}

std::string build_words(const gate::GateOptions& options) {
  const auto& [base, candidate] = options.builds;
  const std::string before = option_words("--base", base.binary) +
                             repeated_words("--base-plugin", base.plugins) +
                             option_words("--base-tuning", base.tuning);
  return before + option_words("--new", candidate.binary == own_binary() ? "" : candidate.binary) +
         repeated_words("--new-plugin", candidate.plugins) + option_words("--new-tuning", candidate.tuning);
}

std::string method_words(const gate::GateOptions& options, double timeout_seconds) {
  const gate::GateOptions defaults;
  const stats::Criteria& criteria = options.criteria;
  return words_unless_default("--min-effect", 100 * criteria.min_effect, 100 * defaults.criteria.min_effect) +
         option_words("--min-effect-us",
                      criteria.floor_follows_timer ? "" : text("{}", criteria.min_effect_us)) +
         words_unless_default("--min-samples", options.effort.min_samples, defaults.effort.min_samples) +
         words_unless_default("--max-time", options.effort.max_seconds, defaults.effort.max_seconds) +
         words_unless_default("--processes", options.processes.value_or(0), 0) +
         words_unless_default("--timeout", timeout_seconds, MeasureOptions().timeout_seconds);
}

// The least part of the sweep that still has the line, and the line's id there.
std::string narrowing_words(const gate::GateOptions& options, const stats::Judgement& line) {
  worker::JobChoice choice = options.setup.selection;
  if (line.case_id.empty()) {  // the geometric mean needs all the launches
    return case_words(options.setup, choice) + repeated_words("--only", options.criteria.only) +
           words_unless_default("--min-mean-effect", 100 * options.criteria.min_mean_effect.value_or(0), 0);
  }
  std::string id = line.variant.empty() && line.cost == Cost::time_us ? "" : line.id;
  if (line.cost == Cost::replayed_us) {
    const std::filesystem::path network_on_cloud =
        std::filesystem::path(line.case_id).parent_path().parent_path();
    if (choice.filters.empty()) choice.filters = {network_on_cloud.string() + "/*"};
  } else if (line.verdict == stats::Verdict::missing) {  // the new build may not know the variant's name
    choice.filters = {line.case_id};
  } else {
    // Left to choose, the base might take another configuration the next time.
    const worker::Job job{line.case_id, line.variant,
                          line.base_config == line.new_config ? line.new_config : kBestConfig};
    choice = {{job.case_id}, job.variant, job.configs};
    id = line_id(job.id(), line.cost);
  }
  return case_words(options.setup, choice) + option_words("--only", id);
}

}  // namespace

std::string run_line(const std::string& binary, const worker::Setup& setup, const Result& result,
                     double timeout_seconds) {
  return shell_word(binary) + " run" + case_words(setup, {{result.case_id}, result.variant, result.config}) +
         extension_words(setup, result) + option_words("--tuning", setup.tuning) +
         words_unless_default("--timeout", timeout_seconds, MeasureOptions().timeout_seconds);
}

std::string apply_line(const worker::Setup& setup, const Result& result,
                       const std::filesystem::path& folder) {
  return text("{} apply {}", shell_word(own_binary()), shell_word(folder)) +
         option_words("--out", folder / "out") + option_words("--variant", result.variant) +
         option_words("--config", result.config) + extension_words(setup, result);
}

std::string gate_line(const gate::GateOptions& options, const stats::Judgement& line,
                      double timeout_seconds) {
  if (line.verdict == stats::Verdict::failed && line.cost != Cost::replayed_us) {  // it needs no base
    const gate::Build& build = options.builds[gate::kNew];
    worker::Setup setup = options.setup;
    setup.extensions.plugins = build.plugins;
    setup.tuning = build.tuning;
    return run_line(build.binary, setup,
                    {.case_id = line.case_id, .variant = line.variant, .config = line.new_config},
                    timeout_seconds);
  }
  return shell_word(own_binary()) + " gate" + narrowing_words(options, line) + build_words(options) +
         method_words(options, timeout_seconds);
}

}  // namespace lb::cli
