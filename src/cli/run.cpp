#include <algorithm>
#include <iostream>
#include <memory>

#include "cli/interruption.hpp"
#include "cli/run_display.hpp"
#include "cli/run_dry.hpp"
#include "cli/run_failures.hpp"
#include "cli/run_options.hpp"
#include "cli/run_sources.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "report/peers.hpp"
#include "report/table_of_networks.hpp"
#include "report/table_of_results.hpp"
#include "run/provenance.hpp"
#include "run/supervisor.hpp"
#include "tune/network_replay.hpp"
#include "tune/table.hpp"
#include "worker/device_name.hpp"
#include "worker/local_worker.hpp"

namespace lb::cli {
namespace {

constexpr const char* kResumeHint = "The finished results are kept: add --resume to run the rest";

struct RunCommand {
  MeasureOptions measure;
  std::string output;
  std::optional<std::string> shard;
  std::vector<std::string> labels;
  std::string failures;
  int max_failures = 3;
  bool dry_run = false, resume = false, check_only = false, brief = false, in_process = false, once = false;

  bool is_timed() const { return !check_only && !once; }
  bool has_worker() const { return !in_process && !once; }

  bool output_is_stdout() const { return names_stdout(output); }
  bool output_is_file() const {
    std::error_code ignored;
    return !output.empty() && !output_is_stdout() && !std::filesystem::is_other(output, ignored);
  }
};

std::string failures_folder(const RunCommand& command) {
  if (!command.failures.empty()) return command.failures;
  if (!command.output_is_file()) return kDefaultFailures;
  return std::filesystem::path(command.output).replace_extension().string() + "-failures";
}

void claim_files(const RunCommand& command, const run::RunOptions& options) {
  if (command.resume && !command.output_is_file()) {
    throw InputError(
        "--resume needs the -o RESULT of the run to continue: its journal lies beside that file");
  }
  const Sweep sweep = worker::load_setup_sweep(options.setup);
  FileClaims claims;
  claim_inputs(claims, options.setup, sweep);
  if (command.output_is_file()) claims.writes(command.output, "-o");
  claims.writes(options.journal, "the journal");
  if (command.has_worker() && command.max_failures > 0)
    claim_failures(claims, sweep, failures_folder(command));
  require_ending(command.output, {".json"});
}

harness::Effort effort_of(const RunCommand& command) {
  harness::Effort effort = command.measure.effort;
  effort.once = command.once;
  effort.time = command.is_timed();
  if (!command.brief) return effort;
  if (!effort.time) throw InputError("--brief only times, so it goes with neither --check-only nor --once");
  effort = harness::Effort::brief();
  effort.costs = true;
  return effort;
}

run::RunOptions run_options_of(const RunCommand& command) {
  run::RunOptions options{.setup = command.measure.resolved_setup(), .effort = effort_of(command)};
  if (!options.setup.tuning.empty() && options.setup.selection.variants.empty())
    options.setup.selection.variants = kAutoName;
  options.devices = worker::split_device_list(options.setup.device);
  if (!command.has_worker() && (options.devices.size() > 1 || options.setup.device == worker::kAllGpus)) {
    throw InputError("--in-process and --once use one device");
  }
  if (command.shard) options.shard = run::parse_shard(*command.shard);
  if (command.output_is_file()) options.journal = run::journal_path(command.output);
  options.resume = command.resume;
  options.labels = run::parse_labels(command.labels);
  if (command.check_only && options.setup.selection.configs.empty())
    options.setup.selection.configs = kAllConfigs;
  options.start_worker = [&command](const worker::Setup& setup) {
    if (!command.has_worker())
      return worker::make_local_worker(setup, load_variants(setup.extensions, setup.tuning));
    return worker::start_worker(own_binary(), setup, command.measure.timeout_seconds);
  };
  return options;
}

// The file first: a reader that closes the pipe early must not cost the results.
void deliver(const RunCommand& command, const ResultFile& file, const std::string& cloud_files) {
  if (command.output_is_stdout()) {
    std::cout << result_file_text(file);
    return;
  }
  if (!command.output.empty()) write_result_file(command.output, file);
  const Environment& environment = file.environment;
  std::cout << text("{}, {}\n{}\n", environment.device.name,
                    command.is_timed() ? name_of(environment.timing) + " timing" : "checks only", cloud_files)
            << report::table_of_results(file.results);
  for (const NetworkTotal& network : file.networks)
    std::cout << '\n' << report::table_of_network(network, file.results);
  std::cout << report::table_of_peers(file.results) << std::flush;
}

// Says whether every replay ran.
bool add_network_totals(run::Supervisor& supervisor, ResultFile& file, report::Progress& progress) {
  bool all_ran = true;
  for (const auto& [total, failure] :
       tune::replay_networks(supervisor.worker(), supervisor.sweep(), file.results)) {
    file.networks.push_back(total);
    if (!failure.empty()) progress.say(failure);
    all_ran &= failure.empty();
  }
  return all_ran;
}

void report_unrun(const std::vector<std::string>& unrun, const ResultFile& file, report::Progress& progress) {
  constexpr size_t kMostNamed = 10;
  for (size_t i = 0; i < std::min(unrun.size(), kMostNamed); ++i) {
    const Result& first = *std::ranges::find(file.results, unrun[i], &Result::case_id);
    progress.say(text("No variant ran {}{}", unrun[i], first.variant.empty() ? ": " + first.reason : ""));
  }
  if (unrun.size() > kMostNamed)
    progress.say(text("No variant ran {} more cases", unrun.size() - kMostNamed));
}

void show_finished(const RunCommand& command, const RunDisplay& display, const std::string& cloud_files,
                   report::Progress& progress) {
  progress.finish();
  const std::vector<Result> finished = display.finished();
  if (finished.empty()) return;
  (command.output_is_stdout() ? std::cerr : std::cout)
      << '\n'
      << cloud_files << report::table_of_results(finished) << std::flush;
}

// Every finished result is in the journal already, and the workers end with this process.
void say_stopped(const RunCommand& command, report::Progress& progress) {
  progress.say(command.output_is_file() ? text("Stopped. {}.", kResumeHint)
                                        : "Stopped. Only a run with -o RESULT can be resumed.");
}

ExitStatus run_sweep(const RunCommand& command) {
  const run::RunOptions options = run_options_of(command);
  claim_files(command, options);
  if (!command.has_worker()) options.setup.extensions.enter_python_if_needed();
  if (command.dry_run) {
    std::cout << dry_run_text(options.setup, options.shard.value_or(Shard{}));
    return ExitStatus::fine;
  }
  report::Progress progress;
  RunDisplay display(progress, options.setup, command.measure.timeout_seconds);
  run::Supervisor supervisor(options, display);
  const std::string cloud_files = cloud_files_text(supervisor.sweep(), supervisor.batches());
  const auto show_so_far = [&] { show_finished(command, display, cloud_files, progress); };
  ResultFile file;
  bool replayed = false;
  try {
    const Interruption interruption([&] {
      show_so_far();
      say_stopped(command, progress);
    });
    file = supervisor.run();
    replayed = add_network_totals(supervisor, file, progress);
    progress.finish();
    deliver(command, file, cloud_files);
  } catch (const InputError& error) {
    show_so_far();
    if (!command.output_is_file()) throw;
    throw InputError(text("{}. {}", error.what(), kResumeHint));
  } catch (const std::runtime_error& error) {
    show_so_far();
    if (!command.output_is_file()) throw;
    throw std::runtime_error(text("{}. {}", error.what(), kResumeHint));
  }
  supervisor.remove_journal();

  const std::vector<std::string> unrun = unrun_cases(file.results);
  report_unrun(unrun, file, progress);
  if (command.has_worker()) {
    save_failures(supervisor.worker(), options.setup, file.results, failures_folder(command),
                  command.max_failures, progress);
  }
  return replayed && unrun.empty() && std::ranges::none_of(file.results, is_fault, &Result::status)
             ? ExitStatus::fine
             : ExitStatus::failed;
}

}  // namespace

void add_run_command(CommandLine& line) {
  const auto run = std::make_shared<RunCommand>();
  Command command = line.add("run", "Check and time every variant on every case of a sweep");
  command.option("-o,--output", run->output, "Write the results as JSON; - for standard output")
      .value_name("RESULT");
  add_measure_options(command, run->measure);
  add_plugin_option(command, run->measure.setup.extensions);
  add_peer_option(command, run->measure.setup.extensions);
  command
      .option("--tuning", run->measure.setup.tuning,
              "Run the winners of this table from tune, as the variant auto")
      .value_name("TABLE");
  add_label_option(command, run->labels);
  command.flag("--dry-run", run->dry_run, "List the cases and their memory need; needs no GPU");
  command.flag("--resume", run->resume, "Continue the unfinished run that had the same -o");
  command.option("--shard", run->shard, "Run only part I of N, counting from 0").value_name("I/N");
  command.flag("--check-only", run->check_only, "Check every configuration and time nothing");
  command.flag("--brief", run->brief, "Time each result for about a millisecond and check nothing");
  command.flag("--in-process", run->in_process,
               "Start no worker, for debuggers and profilers; a crash ends the run");
  command.flag("--once", run->once, "In process, launch each variant once and check that launch; for ncu");
  command
      .option("--failures", run->failures,
              "Where failing cases are saved [RESULT-failures, or latticebench-failures]")
      .value_name("DIR");
  command.option("--max-failures", run->max_failures, "How many failing cases to shrink and save")
      .within(0, 10'000);
  command.examples({"latticebench run quick", "latticebench run sweep.json --data-dir scans -o result.json",
                    "latticebench run sweep.json --filter '*/fp16/forward' --configs all",
                    "latticebench run sweep.json --plugin kernel.py --peer spconv",
                    "latticebench run sweep.json --device cuda:all -o result.json --resume",
                    "compute-sanitizer latticebench run sweep.json --once --configs all"});
  command.runs([run] { return run_sweep(*run); });
}

}  // namespace lb::cli
