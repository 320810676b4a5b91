#include "conform/conform.hpp"

#include <algorithm>
#include <iostream>

#include "cli/run_failures.hpp"
#include "cli/run_options.hpp"
#include "conform/subjects.hpp"
#include "core/digest.hpp"
#include "core/files.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "run/machine_names.hpp"
#include "run/provenance.hpp"

namespace lb::cli {
namespace {

struct ConformOptions {
  worker::Setup setup;
  std::string variants;
  std::string output;
  std::string failures = kDefaultFailures;
  int max_failures = 3;
  double timeout_seconds = 60;

  bool prints_json() const { return names_stdout(output); }
  std::string failing_sweep(DeviceKind kind) const {
    return std::filesystem::path(failures) / text("conform-{}.json", name_of(kind));
  }
};

void claim_files(const ConformOptions& options) {
  FileClaims claims;
  claim_variant_files(claims, options.setup.extensions, "");
  if (!options.prints_json()) claims.writes(options.output, "-o");
  require_ending(options.output, {".json"});
  claim_failures(claims, {}, options.failures);
  for (const DeviceKind kind : {DeviceKind::cpu, DeviceKind::cuda})
    claims.may_write(options.failing_sweep(kind), "--failures");
}

// Jobs may name any variant. Selecting just one keeps the worker from listing them all.
worker::Setup setup_of(const ConformOptions& options, const std::string& device, const std::string& sweep) {
  worker::Setup setup = options.setup;
  setup.device = device;
  setup.sweep = sweep;
  setup.selection.variants = kAutoName;
  return setup;
}

conform::WorkerSource workers_on(const ConformOptions& options, const std::string& device) {
  return [&options, device](const std::string& sweep) {
    return worker::start_worker(own_binary(), setup_of(options, device, sweep), options.timeout_seconds);
  };
}

// The failing cases become a sweep, so that they are reproduced and shrunk like those of any run.
void keep_failures(const ConformOptions& options, const conform::Findings& findings,
                   report::Progress& progress) {
  if (findings.failed_cases.empty()) return;
  const DeviceInfo& device = findings.environment.device;
  const std::string sweep = options.failing_sweep(device.kind);
  Sweep failing;
  std::vector<const Case*> cases;
  for (const auto& [id, one] : findings.failed_cases) {
    failing.cases.push_back(one);
    cases.push_back(&one);
  }
  try {
    // Which folders are written is known only now.
    FileClaims claims;
    claim_variant_files(claims, options.setup.extensions, "");
    if (!options.prints_json()) claims.reads(options.output, "the results");
    claim_failures(claims, failing, options.failures);
    replace_file(sweep, conform::sweep_text(cases));
  } catch (const InputError& error) {
    return progress.say(text("Could not save the failing cases: {}", error.what()));
  }
  const worker::Setup setup = setup_of(options, device.option(), sweep);
  for (const Result& result : findings.results) {
    if (result.status == Status::passed) continue;
    progress.say(result.id);
    say_reproducer(setup, result, options.timeout_seconds, progress);
  }
  if (options.max_failures == 0) return;
  save_failures(*workers_on(options, setup.device)(sweep), setup, findings.results, options.failures,
                options.max_failures, progress);
}

ResultFile result_file_of(const ConformOptions& options, const conform::Findings& findings) {
  ResultFile file{.environment = findings.environment, .results = findings.results};
  for (const auto& [variant, standing] : findings.standings) {
    if (standing.cases.empty() && standing.first_refusal) file.results.push_back(*standing.first_refusal);
  }
  run::add_sources(file.environment, options.setup.extensions.plugins, "");
  std::ranges::for_each(file.results, run::drop_machine_names);
  Digest digest;
  for (const Result& result : file.results) digest.add(result.id);
  file.sweep_digest = digest.hex();
  return file;
}

ExitStatus conform_variants(const ConformOptions& options) {
  if (options.setup.extensions.empty() && options.variants.empty())
    throw InputError("name what to check, with --plugin FILE, --peer NAME or --variants GLOB");
  claim_files(options);
  report::Progress progress;
  const conform::Lineup lineup = conform::line_up(
      conform::choose_subjects(load_variants(options.setup.extensions), load_variants({}), options.variants),
      options.setup.device, workers_on(options, options.setup.device));
  if (!options.output.empty() && lineup.by_device.size() > 1)
    throw InputError(
        "-o holds the results of one device, and these variants are for two: choose one with --device");
  for (const std::string& note : lineup.notes) progress.say(note);

  bool conforms = lineup.is_whole;
  for (const auto& [device, subjects] : lineup.by_device) {
    const conform::Findings findings = conform::examine(subjects, workers_on(options, device), progress);
    if (!options.output.empty() && !options.prints_json())
      write_result_file(options.output, result_file_of(options, findings));
    keep_failures(options, findings, progress);
    std::cout << (options.prints_json() ? result_file_text(result_file_of(options, findings))
                                        : conform::findings_text(findings) + '\n')
              << std::flush;
    conforms &= findings.conforms();
  }
  return conforms ? ExitStatus::fine : ExitStatus::failed;
}

}  // namespace

void add_conform_command(CommandLine& line) {
  const auto options = std::make_shared<ConformOptions>();
  Command command = line.add("conform", "Check a kernel on the edge cases that it accepts; needs no sweep");
  add_plugin_option(command, options->setup.extensions);
  add_peer_option(command, options->setup.extensions);
  command.option("--variants", options->variants, "These variants, built-in ones too [the plug-ins' own]")
      .value_name("GLOB")
      .option("--device", options->setup.device, "cpu, cuda:N, or auto for each variant's own kind")
      .value_name("DEVICE")
      .option("-o,--output", options->output, "Write the results as JSON; - for standard output")
      .value_name("RESULT")
      .option("--seed", options->setup.seed, "Of the fills")
      .option("--timeout", options->timeout_seconds, "How long one step of a variant may take")
      .within(0.01, 1e7)
      .value_name("SECONDS")
      .option("--failures", options->failures, "Where failing cases are saved")
      .value_name("DIR")
      .option("--max-failures", options->max_failures, "How many failing cases to shrink and save")
      .within(0, 10'000)
      .examples({"latticebench conform --plugin ./libmine.so",
                 "latticebench conform --variants 'implicit_*' --device cuda:0"})
      .runs([options] { return conform_variants(*options); });
}

}  // namespace lb::cli
