#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace lb::cli {

// One subcommand. CLI11 is slow to compile, so only command.cpp includes it.
// Names are "-o,--output" for an option and "SWEEP" for a required positional argument.
class Command {
 public:
  Command(CLI::App& app, std::function<ExitStatus()>& action) : app_(&app), action_(&action) {}

  // T is std::string, int, int64_t, uint64_t or double, or a std::optional of one. A
  // std::vector<std::string> takes one value per use as an option, and all that are left as an argument.
  template <class T>
  Command& option(const std::string& names, T& value, const std::string& help);
  Command& flag(const std::string& names, bool& value, const std::string& help);
  // These refine the last option.
  Command& required();
  Command& one_of(const std::vector<std::string>& choices);
  Command& within(double low, double high);
  Command& value_name(const std::string& name);

  Command& examples(const std::vector<std::string>& lines);
  // The action must own what the options write to.
  void runs(std::function<ExitStatus()> action);

 private:
  CLI::App* app_;
  std::function<ExitStatus()>* action_;
};

class CommandLine {
 public:
  CommandLine(const std::string& summary, const std::string& version,
              const std::vector<std::string>& examples);
  ~CommandLine();

  // An empty summary hides the command from the help.
  Command add(const std::string& name, const std::string& summary);
  // Parses, runs the chosen command, and turns any error into one message and an exit status.
  ExitStatus run(int argc, const char* const* argv);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

void add_run_command(CommandLine& line);
void add_list_command(CommandLine& line);
void add_inspect_command(CommandLine& line);
void add_generate_command(CommandLine& line);
void add_apply_command(CommandLine& line);
void add_conform_command(CommandLine& line);
void add_compare_command(CommandLine& line);
void add_gate_command(CommandLine& line);
void add_merge_command(CommandLine& line);
void add_tune_command(CommandLine& line);
void add_export_command(CommandLine& line);
void add_report_command(CommandLine& line);
void add_history_command(CommandLine& line);
void add_worker_command(CommandLine& line);

}  // namespace lb::cli
