#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/file_claims.hpp"
#include "stats/comparison.hpp"

namespace lb::cli {

// What gate and compare share.
struct VerdictOptions {
  double min_effect_percent = 100 * stats::Criteria().min_effect;
  std::optional<double> min_effect_us;
  std::optional<double> min_mean_effect_percent;
  std::vector<std::string> only;
  std::string waivers;
  std::string inconclusive = "report";
  std::string format = "text";
  bool json = false;
  bool all = false;
  std::vector<std::string> outputs;

  // The waivers and the outputs. Also throws InputError for an ending that is no format of a verdict.
  void claim_files(FileClaims& claims) const;
  // Reads the waivers.
  stats::Criteria criteria() const;
  bool prints_text() const { return !json && format == "text"; }
  ExitStatus exit_status(const stats::Comparison& comparison) const;
  // Writes the verdict to the output files and prints it. It names the files behind the `clouds`.
  ExitStatus deliver(stats::Comparison comparison, const std::map<std::string, CloudSummary>& clouds) const;
};

void add_verdict_options(Command& command, VerdictOptions& options);

}  // namespace lb::cli
