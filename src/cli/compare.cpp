#include "stats/compare.hpp"

#include "cli/command.hpp"
#include "cli/verdict_options.hpp"
#include "core/text.hpp"

namespace lb::cli {
namespace {

struct CompareOptions {
  std::string base, candidate;
  double noise_percent = 100 * stats::Criteria().assumed_noise;
  VerdictOptions verdict;
};

void claim_files(const CompareOptions& options) {
  FileClaims claims;
  for (const std::string& side : {options.base, options.candidate}) {
    for (const std::filesystem::path& file : stats::run_files(side)) claims.reads(file, "the results");
  }
  options.verdict.claim_files(claims);
  for (const std::filesystem::path output : options.verdict.outputs) {
    if (lies_among_runs(output, options.base) || lies_among_runs(output, options.candidate)) {
      throw InputError(text("-o {}: the verdict would lie among the runs that it judges", output.string()));
    }
  }
}

ExitStatus compare_stored(const CompareOptions& options) {
  claim_files(options);
  stats::Criteria criteria = options.verdict.criteria();
  criteria.assumed_noise = options.noise_percent / 100;
  const std::vector<ResultFile> base = stats::read_runs(options.base);
  const std::vector<ResultFile> candidate = stats::read_runs(options.candidate);
  return options.verdict.deliver(stats::compare_runs(base, candidate, criteria), candidate.front().clouds);
}

}  // namespace

void add_compare_command(CommandLine& line) {
  const auto options = std::make_shared<CompareOptions>();
  Command command = line.add("compare", "Judge stored results: is the new side slower than the base?");
  command.option("BASE", options->base, "A result file, or a folder of repeated runs");
  command.option("NEW", options->candidate, "Likewise");
  command.option("--noise", options->noise_percent, "The noise of one process, assumed with one run a side")
      .within(0, 100)
      .value_name("PERCENT");
  add_verdict_options(command, options->verdict);
  command
      .examples({"latticebench compare before.json after.json",
                 "latticebench compare runs/main runs/branch --waivers waivers.json -o verdict.md"})
      .runs([options] { return compare_stored(*options); });
}

}  // namespace lb::cli
