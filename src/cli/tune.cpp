#include <algorithm>
#include <iostream>
#include <limits>
#include <memory>
#include <set>

#include "cli/run_failures.hpp"
#include "cli/run_options.hpp"
#include "cli/run_sources.hpp"
#include "cli/tune_text.hpp"
#include "core/digest.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "report/progress.hpp"
#include "run/identity.hpp"
#include "run/provenance.hpp"
#include "stats/matching.hpp"
#include "sweep/case_loader.hpp"
#include "tune/tuner.hpp"
#include "worker/device_name.hpp"

namespace lb::cli {
namespace {

struct TuneCommand {
  MeasureOptions measure;
  std::string output, earlier;
  std::vector<std::string> labels;
  std::optional<double> budget_seconds, workspace_mib;
  bool deterministic = false, resume = false, append = false;
};

void check_usage(const TuneCommand& command) {
  const worker::Setup& setup = command.measure.setup;
  std::error_code ignored;
  const std::filesystem::path output = command.output;
  if (command.output == "-" || !output.has_filename() ||
      (std::filesystem::exists(output, ignored) && !std::filesystem::is_regular_file(output, ignored))) {
    throw InputError(text("-o {}: the name of a regular file is needed", command.output));
  }
  if (setup.device == worker::kAllGpus || worker::split_device_list(setup.device).size() > 1) {
    throw InputError("--device: a table is tuned on one device");
  }
}

void claim_files(const TuneCommand& command, const Sweep& sweep) {
  FileClaims claims;
  claim_inputs(claims, command.measure.setup, sweep);
  claims.reads(command.earlier, "the --tuning table");
  claims.writes(command.output, "-o");
  claims.writes(run::journal_path(command.output), "the journal");
  require_ending(command.output, {".json"});
}

std::optional<tune::Table> table_for(const std::string& path, const Environment& environment,
                                     report::Progress& progress) {
  if (path.empty()) return std::nullopt;
  return tune::read_table_for(path, environment, [&](const std::string& warning) { progress.say(warning); });
}

// Reads each cloud, so that a bad file shows before any work.
std::string clouds_digest(const Sweep& sweep, const std::vector<run::Batch>& batches,
                          report::Progress& progress) {
  Digest digest;
  CaseLoader loader(sweep, [&](const std::string& note) { progress.say(note); });
  for (const std::string& cloud : run::clouds_of(batches)) {
    digest.add(loader.input_digest({.input = {cloud}}));
    loader.forget();
  }
  return digest.hex();
}

tune::TuneOptions tune_options(const TuneCommand& command, const Stopwatch& stopwatch,
                               report::Progress& progress) {
  tune::TuneOptions options;
  options.limits.deterministic = command.deterministic;
  if (command.workspace_mib)
    options.limits.workspace_bytes = static_cast<int64_t>(*command.workspace_mib * (1 << 20));
  options.budget_seconds = command.budget_seconds.value_or(tune::kNoDeadline);
  options.clock = [&stopwatch] { return stopwatch.seconds(); };
  options.on_step = [&progress](const std::string& case_id) {
    progress.working_on(case_id);
    progress.advance();
  };
  return options;
}

// A plug-in that is missing must show now, and not when the tuning is done.
void require_variants(const tune::Table& table, worker::Worker& worker) {
  const std::vector<worker::Job>& jobs = worker.greeting().jobs;
  std::set<std::string> seen;
  for (const tune::TableEntry& entry : table.entries) {
    if (!jobs.empty() && seen.insert(entry.variant).second)
      worker.configs({jobs.front().case_id, entry.variant});
  }
}

// The table that -o names, if there is one that entries can be taken from. Any other file is kept beside it.
std::optional<tune::Table> table_to_keep(const std::string& path, const Environment& now,
                                         report::Progress& progress) {
  if (!std::filesystem::exists(path) || std::filesystem::is_empty(path)) return std::nullopt;
  try {
    return table_for(path, now, progress);
  } catch (const InputError& error) {
    const std::filesystem::path kept =
        keep_as_old(path, read_file(path, std::numeric_limits<int64_t>::max()));
    progress.say(text("{}. That file is kept as {}.", error.what(), kept.string()));
    return std::nullopt;
  }
}

// A finished search beats one that was cut short, if it had the same conditions and its winner may still win.
tune::Table still_valid(const TuneCommand& command, tune::Table earlier, const Environment& now,
                        const tune::Measurements& measurements) {
  const Environment& then = earlier.environment;
  if (command.deterministic || command.workspace_mib || then.commit != now.commit || then.build != now.build)
    return {};
  if (stats::conditions_differ(then, now)) return {};
  std::erase_if(earlier.entries, [&](const tune::TableEntry& entry) {
    return measurements.is_out({entry.case_id, entry.variant, entry.config});
  });
  return earlier;
}

// Only a whole and faultless tuning takes the place of the earlier table; any other adds to it.
void store(const TuneCommand& command, const tune::Tuned& tuned, const tune::Measurements& measurements,
           report::Progress& progress) {
  const worker::JobChoice& choice = command.measure.setup.selection;
  const bool is_filtered = !choice.filters.empty() || !choice.variants.empty() || !choice.configs.empty();
  const bool adds = command.append || is_filtered || tuned.cut_short || !tuned.problems.empty() ||
                    measurements.failures() > 0;
  tune::Table table = tuned.table;
  if (const auto earlier = adds ? table_to_keep(command.output, table.environment, progress) : std::nullopt) {
    table.yield_to(still_valid(command, *earlier, table.environment, measurements));
    if (const size_t kept = table.keep_from(*earlier); kept > 0) {
      progress.say(
          text("Kept {} earlier entries of {}{}.", kept, command.output,
               command.deterministic || command.workspace_mib ? ", which may not keep to the limits" : ""));
    }
  }
  tune::write_table(command.output, table);
}

ExitStatus tune_command(const TuneCommand& command) {
  const Stopwatch stopwatch;
  check_usage(command);
  const std::map<std::string, std::string> labels = run::parse_labels(command.labels);
  const worker::Setup setup = command.measure.resolved_setup();
  const Sweep sweep = worker::load_setup_sweep(setup);
  claim_files(command, sweep);
  report::Progress progress;
  const auto worker = worker::start_worker(own_binary(), setup, command.measure.timeout_seconds);
  const worker::Greeting& greeting = worker->greeting();
  if (!greeting.why_no_gpu.empty()) progress.say(text("No GPU ({}); tuning the CPU.", greeting.why_no_gpu));

  Environment sources;  // now, since a plug-in may be rebuilt while the tuning goes on
  run::add_sources(sources, setup.extensions.plugins, command.earlier);

  tune::TuneOptions options = tune_options(command, stopwatch, progress);
  options.earlier = table_for(command.earlier, greeting.environment, progress);
  if (options.earlier) require_variants(*options.earlier, *worker);
  if (command.append && std::filesystem::exists(command.output)) {
    tune::require_device(tune::read_table(command.output), command.output, greeting.environment.device);
  }

  const std::vector<run::Batch> batches = run::make_batches(sweep, greeting.jobs, greeting.uncovered, {});
  run::RunIdentity identity =
      run::identity_of({.setup = setup}, greeting, clouds_digest(sweep, batches, progress));
  identity["kind of run"] += ", tuning";
  run::require_possible(*worker, batches);
  run::Journal journal(run::journal_path(command.output), identity, command.resume);
  if (!journal.set_aside_note().empty()) progress.say(journal.set_aside_note());
  if (command.resume) progress.say(text("Resuming with {} measurements.", journal.earlier_results().size()));
  tune::Measurements measurements(*worker, command.measure.effort, &journal, [&](const Result& failed) {
    progress.say(text("{}: {}: {}", name_of(failed.status), failed.id, failed.reason));
    say_reproducer(setup, failed, command.measure.timeout_seconds, progress);
  });

  size_t cases = 0;
  for (const auto& group : tune::tuning_groups(sweep, greeting)) cases += group.size();
  progress.start(cases * tune::Search::kStepsPerCase);
  tune::Tuned tuned = tune::tune_sweep(sweep, measurements, options);
  progress.finish();
  tuned.table.environment.labels = labels;
  tuned.table.environment.plugins = sources.plugins;
  tuned.table.environment.tuning = sources.tuning;

  if (!tuned.winners.empty()) store(command, tuned, measurements, progress);
  if (!tuned.cut_short) journal.remove();
  std::cout << cloud_files_text(sweep, batches) << tuned_text(tuned) << std::flush;
  for (const std::string& problem : tuned.problems) progress.say(problem);
  if (measurements.disturbed() > 0) {
    progress.say(
        text("Other work disturbed {} measurements, so a winner may not be the fastest. Tune again on an "
             "idle device.",
             measurements.disturbed()));
  }
  if (tuned.cut_short) {
    progress.say(text("The budget cut the search short{}. Add --resume to go on.",
                      tuned.unreached == 0 ? "" : text(", and {} cases are left untuned", tuned.unreached)));
  }
  progress.say(text("Tuned {} of {} cases with {} measurements in {:.1f} s{}.", tuned.winners.size(),
                    tuned.cases, measurements.count(), stopwatch.seconds(),
                    tuned.winners.empty() ? "; no table was written" : ""));
  return tuned.problems.empty() && measurements.failures() == 0 ? ExitStatus::fine : ExitStatus::failed;
}

}  // namespace

void add_tune_command(CommandLine& line) {
  const auto options = std::make_shared<TuneCommand>();
  Command command =
      line.add("tune", "Find the fastest variant and configuration for each layer on this device");
  command.option("-o,--output", options->output, "The table to write").required().value_name("TABLE");
  add_measure_options(command, options->measure);
  add_plugin_option(command, options->measure.setup.extensions);
  add_label_option(command, options->labels);
  command
      .option("--budget", options->budget_seconds, "Stop after about this long, with the best found so far")
      .within(0.001, 1e7)
      .value_name("SECONDS");
  command
      .option("--max-workspace", options->workspace_mib,
              "A winner may need at most this many MiB of workspace")
      .within(0, 1e9)
      .value_name("MIB");
  command.flag("--deterministic", options->deterministic, "A winner must give the same bits on every run");
  command.flag("--resume", options->resume, "Continue the unfinished tuning that had the same -o");
  command.flag("--append", options->append, "Keep the other entries of the table that -o names");
  command.option("--tuning", options->earlier, "An earlier table, to replay beside each tuned network")
      .value_name("TABLE");
  command.examples({"latticebench tune quick -o table.json",
                    "latticebench tune minkunet --scans 000000.bin --filter '*/forward' -o table.json",
                    "latticebench tune second -o table.json --append --deterministic --budget 60"});
  command.runs([options] { return tune_command(*options); });
}

}  // namespace lb::cli
