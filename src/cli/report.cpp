#include <algorithm>
#include <iostream>

#include "cli/command.hpp"
#include "core/file_claims.hpp"
#include "core/files.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "report/formats.hpp"
#include "report/table.hpp"
#include "stats/compare.hpp"

namespace lb::cli {
namespace {

struct ReportFormat {
  std::string name, ending;
  std::string (*write)(const report::Runs&);
};

// Of those with one ending, the first is its default.
const std::vector<ReportFormat>& report_formats() {
  static const std::vector<ReportFormat> formats{
      {"html", ".html", report::html_report},       {"markdown", ".md", report::markdown_report},
      {"csv", ".csv", report::csv_report},          {"junit", ".xml", report::junit_report},
      {"bencher", ".json", report::bencher_report}, {"bencher-v1", ".json", report::bencher_v1_report}};
  return formats;
}

struct ReportOptions {
  std::vector<std::string> results;
  std::optional<std::string> format, output;
};

const ReportFormat& chosen_format(const ReportOptions& options) {
  const std::vector<ReportFormat>& formats = report_formats();
  const std::string output = options.output.value_or("");
  const auto by_ending =
      std::ranges::find(formats, format_ending(output).value_or(""), &ReportFormat::ending);
  const ReportFormat& named =
      *std::ranges::find(formats, options.format.value_or("markdown"), &ReportFormat::name);
  if (by_ending != formats.end()) {
    if (!options.format) return *by_ending;
    if (named.ending == by_ending->ending) return named;
    throw InputError(
        text("{}: the name promises {}, but --format is {}", output, by_ending->name, *options.format));
  }
  if (options.output && !options.format) {
    throw InputError(text("{}: the name does not tell the format; give --format", output));
  }
  return named;
}

void claim_report_files(const ReportOptions& options) {
  FileClaims claims;
  for (const std::string& path : options.results) {
    for (const std::filesystem::path& file : stats::run_files(path)) claims.reads(file, "the results");
  }
  const std::filesystem::path output = options.output.value_or("");
  claims.writes(output, "-o");
  for (const std::string& path : options.results) {
    if (lies_among_runs(output, path))
      throw InputError(text("-o {}: the report would lie among the runs that it presents", output.string()));
  }
}

report::Run read_for_report(const std::string& path) { return {as_utf8(path), read_result_file(path)}; }

// The oldest first. A folder may hold other JSON, such as a verdict or a tuning table.
report::Runs read_folder_for_report(const std::string& folder) {
  report::Runs files;
  for (const std::filesystem::path& path : stats::run_files(folder)) {
    try {
      files.push_back(read_for_report(path));
    } catch (const InputError& error) {
      std::cerr << report::printable(text("Left out: {}", error.what())) << '\n';
    }
  }
  if (files.empty()) throw InputError(text("{}: the folder holds no result file that can be read", folder));
  std::ranges::stable_sort(files, {}, [](const report::Run& run) { return run.file.environment.date; });
  return files;
}

ExitStatus write_report(const ReportOptions& options) {
  claim_report_files(options);
  const ReportFormat& format = chosen_format(options);
  report::Runs runs;
  for (const std::string& path : options.results) {
    std::error_code unreadable;
    report::Runs files = std::filesystem::is_directory(path, unreadable)
                             ? read_folder_for_report(path)
                             : report::Runs{read_for_report(path)};
    for (report::Run& one : files) report::add_file(runs, one.name, std::move(one.file));
  }
  const std::string page = format.write(runs);
  if (options.output) {
    replace_file(*options.output, page);
  } else {
    std::cout << page;
  }
  return ExitStatus::fine;
}

}  // namespace

void add_report_command(CommandLine& line) {
  std::vector<std::string> names;
  for (const ReportFormat& format : report_formats()) names.push_back(format.name);
  const auto options = std::make_shared<ReportOptions>();
  line.add("report", "Present results as a page, a table, or a file for CI")
      .option("RESULT", options->results,
              "Result files, or folders of them. Shards are joined; two runs give before and after")
      .option("--format", options->format, "Default: by the ending of -o, or markdown without it")
      .one_of(names)
      .option("-o,--output", options->output, "Default: standard output")
      .value_name("FILE")
      .examples({"latticebench report result.json --format html -o report.html",
                 "latticebench report before.json after.json -o change.html",
                 "latticebench report result.json --format bencher-v1 -o bencher.json",
                 "latticebench report result.json --format markdown >> \"$GITHUB_STEP_SUMMARY\""})
      .runs([options] { return write_report(*options); });
}

}  // namespace lb::cli
