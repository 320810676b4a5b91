#include <algorithm>
#include <iostream>
#include <limits>

#include "cli/command.hpp"
#include "core/file_claims.hpp"
#include "core/files.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "history/formats.hpp"

namespace lb::cli {
namespace {

struct HistoryOptions {
  std::string folder, format = "text";
  bool json = false;
  std::vector<std::string> outputs, filters;
  double min_effect_percent = 100 * history::Query().min_effect;
};

std::string history_as(const std::string& format, const history::History& found) {
  if (format == "json") return history::history_json(found);
  if (format == "html") return history::history_html(found);
  return format == "text" ? history::history_text(found) : history::history_markdown(found);
}

bool holds_results(const std::filesystem::path& path) {
  try {
    return std::filesystem::is_regular_file(path) &&
           read_stored_json(path, {"result file", "results", std::numeric_limits<int>::max()}).is_object();
  } catch (const std::exception&) {
    return false;
  }
}

// Every listed file is an input, even if it cannot be read, unless it is an earlier history.
void claim_history_files(const HistoryOptions& options, const history::Listing& listing) {
  FileClaims claims;
  std::vector<FilePlace> replaceable;
  for (const std::string& output : options.outputs) {
    if (output.empty()) throw InputError("-o: a file's name is needed");
    claims.writes(output, "-o");
    require_ending(output, {".md", ".markdown", ".html", ".json"});
    if (holds_results(output)) claims.reads(output, "the results");
    if (history::is_history_file(output)) replaceable.push_back(FilePlace::of(output));
  }
  for (const std::filesystem::path& file : listing.files) {
    const std::filesystem::path path = listing.folder / file;
    if (std::ranges::count(replaceable, FilePlace::of(path)) == 0) claims.reads(path, "the results");
  }
}

std::string why_no_run(const history::Folder& folder) {
  constexpr size_t kMostNamed = 10;
  if (folder.skipped.empty()) return "the folder holds no result file";
  std::vector<std::string> causes;
  for (const auto& [name, reason] : folder.skipped) {
    if (causes.size() < kMostNamed) causes.push_back(text("{}: {}", name, reason));
  }
  if (folder.skipped.size() > kMostNamed)
    causes.push_back(text("and {} more", folder.skipped.size() - kMostNamed));
  return "no file can be used: " + join(causes, "; ");
}

ExitStatus show_history(const HistoryOptions& options) {
  const history::Listing listing = history::list_folder(options.folder);
  claim_history_files(options, listing);
  history::Folder folder = history::read_folder(listing);
  if (folder.runs.empty()) throw InputError(text("{}: {}", options.folder, why_no_run(folder)));
  const history::History found(std::move(folder), {options.filters, options.min_effect_percent / 100});
  const auto [disturbed, unchecked, failed] = found.left_out;
  if (!options.filters.empty() && found.series.empty() && disturbed + unchecked + failed == 0) {
    throw InputError(text("--filter {}: no series matches", join(options.filters, ", ")));
  }
  const std::string printed = options.json ? "json" : options.format;
  for (const std::string& output : options.outputs) {
    const std::optional<std::string> ending = format_ending(output);
    replace_file(output, history_as(ending ? ending->substr(1) : printed, found));
  }
  std::cout << history_as(printed, found);
  return ExitStatus::fine;
}

}  // namespace

void add_history_command(CommandLine& line) {
  const auto options = std::make_shared<HistoryOptions>();
  line.add("history", "Find the steps and drifts in a folder of dated results")
      .option("FOLDER", options->folder, "Result files, also in subfolders")
      .option("--filter", options->filters,
              "Only the series whose id, result or case matches; may be repeated")
      .value_name("GLOB")
      .option("--min-effect", options->min_effect_percent,
              "The smallest step or drift that counts, in percent")
      .within(0, 10'000)
      .value_name("PERCENT")
      .option("--format", options->format, "The form of what is printed")
      .one_of({"text", "markdown", "html", "json"})
      .flag("--json", options->json, "Short for --format json")
      .option("-o,--output", options->outputs, "Also write a .md, .html or .json file; may be repeated")
      .value_name("FILE")
      .examples({"latticebench history nightly",
                 "latticebench history nightly -o history.html -o history.json",
                 "latticebench history nightly --filter '*:workspace_bytes' --min-effect 0"})
      .runs([options] { return show_history(*options); });
}

}  // namespace lb::cli
