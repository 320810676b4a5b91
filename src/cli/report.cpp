#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "core/file_claims.hpp"
#include "core/files.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "report/formats.hpp"

namespace lb::cli {
namespace {

struct ReportFormat {
  std::string name, ending;
  std::string (*write)(const report::Runs&);
};

const std::vector<ReportFormat>& report_formats() {
  static const std::vector<ReportFormat> formats{{"html", ".html", report::html_report},
                                                 {"markdown", ".md", report::markdown_report},
                                                 {"csv", ".csv", report::csv_report},
                                                 {"junit", ".xml", report::junit_report},
                                                 {"bencher", ".json", report::bencher_report}};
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
  if (by_ending != formats.end()) {
    if (options.format.value_or(by_ending->name) == by_ending->name) return *by_ending;
    throw InputError(
        text("{}: the name promises {}, but --format is {}", output, by_ending->name, *options.format));
  }
  if (options.output && !options.format) {
    throw InputError(text("{}: the name does not tell the format; give --format", output));
  }
  return *std::ranges::find(formats, options.format.value_or("markdown"), &ReportFormat::name);
}

ExitStatus write_report(const ReportOptions& options) {
  FileClaims claims;
  for (const std::string& path : options.results) claims.reads(path, "the results");
  claims.writes(options.output.value_or(""), "-o");
  const ReportFormat& format = chosen_format(options);
  report::Runs runs;
  for (const std::string& path : options.results) {
    // A path need not be UTF-8, and a report must be.
    report::add_file(runs, JsonNode::parse(json_line(path), path).string(), read_result_file(path));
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
      .option("RESULT", options->results, "Result files. Shards are joined; two runs give before and after")
      .option("--format", options->format, "Default: by the ending of -o, or markdown without it")
      .one_of(names)
      .option("-o,--output", options->output, "Default: standard output")
      .value_name("FILE")
      .examples({"latticebench report result.json --format html -o report.html",
                 "latticebench report before.json after.json -o change.html",
                 "latticebench report result.json --format markdown >> \"$GITHUB_STEP_SUMMARY\""})
      .runs([options] { return write_report(*options); });
}

}  // namespace lb::cli
