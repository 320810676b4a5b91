#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "core/file_claims.hpp"
#include "variants/variant.hpp"
#include "worker/worker.hpp"

namespace lb::cli {

inline bool names_stdout(const std::string& output) { return output == "-" || output == "/dev/stdout"; }

// What run, tune and gate share.
struct MeasureOptions {
  worker::Setup setup;
  harness::Effort effort;
  double timeout_seconds = 60;
  std::optional<std::string> timing;

  // `setup` with the options that were typed as text.
  worker::Setup resolved_setup() const;
};

// SWEEP, --device, --data-dir, --scans, --scans-as, --filter, --variants, --configs, --timing, --seed,
// --timeout, --min-samples and --max-time.
void add_measure_options(Command& command, MeasureOptions& options);
void add_plugin_option(Command& command, Extensions& extensions);
void add_peer_option(Command& command, Extensions& extensions);
// For run::parse_labels.
void add_label_option(Command& command, std::vector<std::string>& typed);

void claim_variant_files(FileClaims& claims, const Extensions& extensions, const std::string& tuning);
// Those, and the sweep with its clouds and scans.
void claim_inputs(FileClaims& claims, const worker::Setup& setup, const Sweep& sweep);

// The built-in variants and those of the extensions. Every command and the worker get their list here.
VariantList load_variants(const Extensions& extensions, const std::string& tuning = "");

}  // namespace lb::cli
