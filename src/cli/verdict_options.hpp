#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "stats/comparison.hpp"

namespace lb::cli {

// What gate and compare share.
struct VerdictOptions {
  double min_effect_percent = 100 * stats::Criteria().min_effect;
  double min_effect_us = stats::Criteria().min_effect_us;
  std::optional<double> min_mean_effect_percent;
  std::string waivers;
  std::string inconclusive = "report";
  std::string format = "text";
  bool json = false;
  bool all = false;
  std::vector<std::string> outputs;

  // Before any work: throws InputError if an output is a folder, or would replace the waivers or an input, or
  // lie among the runs of a folder that is one.
  void check_outputs(std::vector<std::filesystem::path> inputs) const;
  // Reads the waivers.
  stats::Criteria criteria() const;
  // Prints the verdict and writes it to the output files.
  ExitStatus deliver(const stats::Comparison& comparison) const;
};

void add_verdict_options(Command& command, VerdictOptions& options);

}  // namespace lb::cli
