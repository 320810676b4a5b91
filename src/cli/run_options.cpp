#include "cli/run_options.hpp"

#include "tune/auto_variant.hpp"

namespace lb::cli {

worker::Setup MeasureOptions::resolved_setup() const {
  worker::Setup resolved = setup;
  if (timing) resolved.timing = from_name<TimingMode>(*timing);
  return resolved;
}

void add_measure_options(Command& command, MeasureOptions& options) {
  worker::Setup& setup = options.setup;
  command.option("SWEEP", setup.sweep, "A sweep file, or the name of a shipped one such as quick");
  command.option("--device", setup.device, "auto, cpu or cuda:N; run also takes cuda:N,M and cuda:all")
      .value_name("DEVICE");
  command.option("--data-dir", setup.data_dir, "Where the clouds' files are, if not beside the sweep")
      .value_name("DIR");
  command.option("--scans", setup.scans, "Your own scan, in place of the generated streets; may be repeated")
      .value_name("FILE");
  command
      .option("--scans-as", setup.scans_as,
              "How to read them, such as columns=6 or fields=batch,z,y,x; may be repeated")
      .value_name("KEY=VALUE");
  command
      .option("--filter", setup.selection.filters,
              "Only the cases or results whose id matches; may be repeated")
      .value_name("GLOB");
  command.option("--variants", setup.selection.variants, "These variants, in place of each case's own")
      .value_name("GLOB");
  command
      .option("--configs", setup.selection.configs,
              "best, all, or a configuration's name or glob, in place of each case's own")
      .value_name("CONFIGS");
  command.option("--timing", options.timing, "In place of the sweep's own, which is warm by default")
      .one_of(names_of(TimingMode{}));
  command.option("--seed", setup.seed, "Of the fills, in place of the sweep's own");
  command.option("--timeout", options.timeout_seconds, "How long one step of a variant may take")
      .within(0.01, 1e7)
      .value_name("SECONDS");
  command.option("--min-samples", options.effort.min_samples, "Timing samples to take whatever they cost")
      .within(1, 100'000);
  command.option("--max-time", options.effort.max_seconds, "Sampling stops after this, settled or not")
      .within(0, 3600)
      .value_name("SECONDS");
}

void add_plugin_option(Command& command, Extensions& extensions) {
  command
      .option("--plugin", extensions.plugins,
              "A shared library or Python file that adds variants; may be repeated")
      .value_name("FILE");
}

void add_peer_option(Command& command, Extensions& extensions) {
  command
      .option("--peer", extensions.peers,
              "Another library as a variant, or all installed ones; may be repeated")
      .value_name("NAME")
      .one_of({"spconv", "spconv-triton", "flexgemm", "pytorch", "all"});
}

void add_label_option(Command& command, std::vector<std::string>& typed) {
  command.option("--label", typed, "Stored with the results, such as your commit or branch; may be repeated")
      .value_name("KEY=VALUE");
}

void claim_variant_files(FileClaims& claims, const Extensions& extensions, const std::string& tuning) {
  for (const std::string& plugin : extensions.plugins) claims.reads(plugin, "the plug-in");
  claims.reads(tuning, "the tuning table");
}

void claim_inputs(FileClaims& claims, const worker::Setup& setup, const Sweep& sweep) {
  claims.reads(sweep.file, "the sweep itself");
  for (const auto& [name, cloud] : sweep.clouds) {
    for (const std::filesystem::path& file : cloud.files) claims.reads(file, "the cloud " + name);
  }
  claim_variant_files(claims, setup.extensions, setup.tuning);
}

VariantList load_variants(const Extensions& extensions, const std::string& tuning) {
  VariantList variants = builtin_variants();
  extensions.add_to(variants);
  tune::add_auto_variants(variants, tuning);
  return variants;
}

}  // namespace lb::cli
