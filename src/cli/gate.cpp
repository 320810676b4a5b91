#include "gate/gate.hpp"

#include <iostream>
#include <random>

#include "cli/reproducer.hpp"
#include "cli/run_options.hpp"
#include "cli/run_sources.hpp"
#include "cli/verdict_options.hpp"
#include "core/text.hpp"
#include "report/table.hpp"
#include "run/provenance.hpp"
#include "sweep/case_loader.hpp"

namespace lb::cli {
namespace {

struct GateCommand {
  MeasureOptions measure;
  VerdictOptions verdict;
  gate::Build base, candidate;
  std::vector<std::string> base_labels, labels;
  std::optional<int> processes;
  bool calibrate = false;
};

gate::Build with_shared(gate::Build build, const worker::Setup& shared,
                        const std::vector<std::string>& labels) {
  build.labels = run::parse_labels(labels);
  if (build.binary.empty()) build.binary = own_binary();
  build.plugins.insert(build.plugins.begin(), shared.extensions.plugins.begin(),
                       shared.extensions.plugins.end());
  if (build.tuning.empty()) build.tuning = shared.tuning;
  return build;
}

void check_usage(const GateCommand& command) {
  const gate::Build& base = command.base;
  if (command.calibrate &&
      !(base.binary.empty() && base.plugins.empty() && base.tuning.empty() && command.base_labels.empty())) {
    throw InputError("--calibrate runs the new build against itself, so it takes no --base options");
  }
  if (!command.calibrate && base.binary.empty()) {
    throw InputError("--base is required, unless --calibrate is given (see --help)");
  }
  if (command.processes && *command.processes != 1 && *command.processes % 2 != 0) {
    throw InputError(
        text("--processes {}: they come in pairs, so give 1 or an even number", *command.processes));
  }
}

void claim_files(const GateCommand& command, const worker::Setup& setup, const Sweep& sweep) {
  FileClaims claims;
  claim_inputs(claims, setup, sweep);
  claims.runs(command.base.binary, "the base build");
  claims.runs(command.candidate.binary, "the new build");
  for (const gate::Build& build : {command.base, command.candidate})
    claim_variant_files(claims, {build.plugins}, build.tuning);
  command.verdict.claim_files(claims);
}

// With only the names of their files. Prints what their readers note, which workers keep to themselves.
std::map<std::string, CloudSummary> judged_clouds(const Sweep& sweep, const stats::Comparison& comparison) {
  std::set<std::string> judged;
  for (const stats::Judgement& line : comparison.cases) judged.insert(line.case_id);
  std::map<std::string, CloudSummary> clouds;
  std::set<std::string> seen;
  CaseLoader loader(sweep, print_note);
  for (const Case& one : sweep.cases) {
    if (!judged.contains(one.id) || !seen.insert(one.cloud).second) continue;
    loader.input_digest({.input = {one.cloud}});
    loader.forget();
    for (const std::filesystem::path& file : sweep.clouds.at(one.cloud).files)
      clouds[one.cloud].files.push_back({file.filename()});
  }
  return clouds;
}

std::string reproducers(const GateCommand& command, const gate::GateOptions& options,
                        const stats::Comparison& comparison) {
  if (command.verdict.exit_status(comparison) == ExitStatus::fine) return "";
  const stats::Verdict mildest = std::max(comparison.overall(), stats::Verdict::regressed);
  std::string lines;
  const auto add = [&](const stats::Judgement& line) {
    if (line.waiver || line.verdict > mildest) return;
    lines += report::printable(text("{}: {}", name_of(line.verdict), line.id)) + "\n  reproduce: " +
             report::printable(gate_line(options, line, command.measure.timeout_seconds)) + "\n";
  };
  for (const stats::Judgement& line : comparison.cases) add(line);
  if (lines.empty() && comparison.geometric_mean) add(*comparison.geometric_mean);
  return lines.empty() ? "" : lines + "\n";
}

ExitStatus gate_builds(const GateCommand& command) {
  check_usage(command);
  const worker::Setup setup = command.measure.resolved_setup();
  const Sweep sweep = worker::load_setup_sweep(setup);
  claim_files(command, setup, sweep);
  const gate::Build candidate = with_shared(command.candidate, setup, command.labels);
  const gate::GateOptions options{
      .setup = setup,
      .builds = {command.calibrate ? candidate : with_shared(command.base, setup, command.base_labels),
                 candidate},
      .criteria = command.verdict.criteria(),
      .calibrate = command.calibrate,
      .effort = command.measure.effort,
      .processes = command.processes,
      .order_seed = std::random_device()(),
      .start_worker = [&](const std::string& binary, const worker::Setup& own) {
        return worker::start_worker(binary, own, command.measure.timeout_seconds);
      }};
  report::Progress progress;
  const stats::Comparison comparison = gate::run_gate(options, progress);
  progress.finish();
  // They name paths of this machine, so they stay out of the verdict, which gets stored and posted.
  (command.verdict.prints_text() ? std::cout : std::cerr) << reproducers(command, options, comparison);
  return command.verdict.deliver(comparison, judged_clouds(sweep, comparison));
}

void add_build_options(Command& command, const std::string& side, gate::Build& build) {
  command.option(text("--{}-plugin", side), build.plugins, text("A plug-in of the {} build alone", side))
      .value_name("FILE");
  command.option(text("--{}-tuning", side), build.tuning, text("The table of the {} build alone", side))
      .value_name("TABLE");
}

}  // namespace

void add_gate_command(CommandLine& line) {
  const auto gate = std::make_shared<GateCommand>();
  gate->measure.effort = gate::GateOptions().effort;
  Command command = line.add("gate", "Measure two builds against each other: is the new one slower?");
  command.option("--base", gate->base.binary, "The latticebench to measure against").value_name("BINARY");
  command.option("--new", gate->candidate.binary, "The latticebench under test [this one]")
      .value_name("BINARY");
  command.flag("--calibrate", gate->calibrate,
               "Run the new build against itself, and tell the smallest slowdown that shows here");
  add_measure_options(command, gate->measure);
  add_plugin_option(command, gate->measure.setup.extensions);
  command.option("--tuning", gate->measure.setup.tuning, "A table from tune, for both builds")
      .value_name("TABLE");
  add_build_options(command, "base", gate->base);
  add_build_options(command, "new", gate->candidate);
  add_label_option(command, gate->labels);
  command.option("--base-label", gate->base_labels, "Likewise for the base").value_name("KEY=VALUE");
  command
      .option("--processes", gate->processes,
              "How many timing processes may be open at once; 1 for a GPU in exclusive mode [by its memory]")
      .within(1, 20);
  add_verdict_options(command, gate->verdict);
  command
      .examples({"latticebench gate gate --base main/build/latticebench -o verdict.md",
                 "latticebench gate sweep.json --base latticebench --base-plugin old.so --new-plugin new.so",
                 "latticebench gate sweep.json --calibrate"})
      .runs([gate] { return gate_builds(*gate); });
}

}  // namespace lb::cli
