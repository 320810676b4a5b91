#include "cli/verdict_options.hpp"

#include <iostream>

#include "core/files.hpp"
#include "core/text.hpp"
#include "report/comparison_report.hpp"
#include "report/provenance.hpp"
#include "run/machine_names.hpp"
#include "stats/waivers.hpp"

namespace lb::cli {
namespace {

std::string verdict_as(const std::string& format, const stats::Comparison& comparison, bool all) {
  if (format == "json") return report::comparison_json(comparison);
  if (format == "markdown") return report::comparison_markdown(comparison);
  if (format == "html") return report::comparison_html(comparison);
  return report::comparison_text(comparison, all);
}

std::string format_of(const std::string& path, const std::string& otherwise) {
  const std::optional<std::string> ending = format_ending(path);
  if (!ending) return otherwise;
  if (ending == ".html") return "html";
  return ending == ".json" ? "json" : "markdown";
}

}  // namespace

void VerdictOptions::claim_files(FileClaims& claims) const {
  claims.reads(waivers, "the waivers");
  for (const std::string& output : outputs) {
    if (output.empty()) throw InputError("-o: a file's name is needed");
    claims.writes(output, "-o");
    require_ending(output, {".md", ".markdown", ".html", ".json"});
  }
}

stats::Criteria VerdictOptions::criteria() const {
  stats::Criteria criteria{
      .min_effect = min_effect_percent / 100, .floor_follows_timer = !min_effect_us, .only = only};
  if (min_effect_us) criteria.min_effect_us = *min_effect_us;
  if (min_mean_effect_percent) criteria.min_mean_effect = *min_mean_effect_percent / 100;
  if (!waivers.empty()) criteria.waivers = stats::read_waivers(waivers);
  criteria.today = stats::today_in_utc();
  return criteria;
}

ExitStatus VerdictOptions::deliver(stats::Comparison comparison,
                                   const std::map<std::string, CloudSummary>& clouds) const {
  if (const std::string files = report::provenance_sentence({.clouds = clouds}); !files.empty())
    comparison.notes.push_back(text("Measured {}.", files));
  for (stats::Judgement& line : comparison.cases) line.note = run::without_machine_names(line.note);
  const std::string printed = json ? "json" : format;
  std::vector<std::string> failures;
  for (const std::string& path : outputs) {
    try {
      replace_file(path, verdict_as(format_of(path, printed), comparison, all));
    } catch (const InputError& error) {
      failures.emplace_back(error.what());  // the other copies of the verdict matter all the more
    }
  }
  std::cout << verdict_as(printed, comparison, all) << std::flush;
  if (!failures.empty()) throw InputError(join(failures, "; "));
  return exit_status(comparison);
}

ExitStatus VerdictOptions::exit_status(const stats::Comparison& comparison) const {
  return stats::exit_status(comparison, *from_name<stats::OnInconclusive>(inconclusive));
}

void add_verdict_options(Command& command, VerdictOptions& options) {
  command
      .option("--min-effect", options.min_effect_percent,
              "The smallest slowdown or growth in memory that counts, in percent")
      .within(0.01, 10'000)
      .value_name("PERCENT");
  command
      .option("--min-effect-us", options.min_effect_us,
              "A slowdown must also exceed this many microseconds [what the timer resolves]")
      .within(0, 1e9)
      .value_name("US");
  command
      .option("--min-mean-effect", options.min_mean_effect_percent,
              "A limit of its own for the geometric mean")
      .within(0.01, 10'000)
      .value_name("PERCENT");
  command
      .option("--only", options.only,
              "Judge only the lines whose id matches, such as '*:pack_us'; may be repeated")
      .value_name("GLOB");
  command.option("--waivers", options.waivers, "Accepted slowdowns, each with a reason and an expiry date")
      .value_name("FILE");
  command
      .option("--inconclusive", options.inconclusive,
              "The exit status of an inconclusive verdict: report is 4, pass is 0, fail is 1")
      .one_of(names_of(stats::OnInconclusive()));
  command.option("--format", options.format, "The form of the verdict")
      .one_of({"text", "markdown", "html", "json"});
  command.flag("--json", options.json, "Short for --format json");
  command.flag("--all", options.all, "In text, list the cases that passed too");
  command
      .option("-o,--output", options.outputs,
              "Also write the verdict here: as Markdown, HTML or JSON, by the ending .md, .html or .json; "
              "may be repeated")
      .value_name("FILE");
}

}  // namespace lb::cli
