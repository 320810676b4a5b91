#include "cli/command.hpp"

#include <poll.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <map>
#include <new>
#include <type_traits>

#include "core/text.hpp"

namespace lb::cli {
namespace {

std::string examples_footer(const std::vector<std::string>& lines) {
  return "Examples:\n  " + join(lines, "\n  ");
}

CLI::Option& last_option(CLI::App& app) { return *app.get_options().back(); }

ExitStatus fail(ExitStatus status, const std::string& message) {
  std::cerr << "latticebench: " << message << '\n';
  return status;
}

// As `head` does, once it has read enough.
bool has_reader_left() {
  pollfd output{STDOUT_FILENO, 0, 0};
  return poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

}  // namespace

template <class T>
Command& Command::option(const std::string& names, T& value, const std::string& help) {
  CLI::Option* added = app_->add_option(names, value, help);
  if (!names.starts_with('-')) {
    added->required();
    return *this;
  }
  if constexpr (std::is_same_v<T, std::vector<std::string>>) added->allow_extra_args(false);
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) added->capture_default_str();
  return *this;
}

#define LB_OPTION_TYPE(T)                                                                  \
  template Command& Command::option<T>(const std::string&, std::add_lvalue_reference_t<T>, \
                                       const std::string&);                                \
  template Command& Command::option(const std::string&, std::optional<T>&, const std::string&)
LB_OPTION_TYPE(std::string);
LB_OPTION_TYPE(int);
LB_OPTION_TYPE(int64_t);
LB_OPTION_TYPE(uint64_t);
LB_OPTION_TYPE(double);
template Command& Command::option(const std::string&, std::vector<std::string>&, const std::string&);

Command& Command::flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help);
  return *this;
}

Command& Command::required() {
  last_option(*app_).required();
  return *this;
}

Command& Command::one_of(const std::vector<std::string>& choices) {
  last_option(*app_).check(CLI::IsMember(choices));
  return *this;
}

Command& Command::within(double low, double high) {
  last_option(*app_).check([=](const std::string& typed) {
    const double value = std::strtod(typed.c_str(), nullptr);
    return value >= low && value <= high ? "" : text("{} is not a number from {} to {}", typed, low, high);
  });
  return *this;
}

Command& Command::value_name(const std::string& name) {
  last_option(*app_).type_name(name);
  return *this;
}

Command& Command::examples(const std::vector<std::string>& lines) {
  app_->footer(examples_footer(lines));
  return *this;
}

void Command::runs(std::function<ExitStatus()> action) { *action_ = std::move(action); }

struct CommandLine::State {
  CLI::App app;
  std::map<std::string, std::function<ExitStatus()>> actions;
};

CommandLine::CommandLine(const std::string& summary, const std::string& version,
                         const std::vector<std::string>& examples)
    : state_(std::make_unique<State>()) {
  state_->app.name("latticebench")
      ->description(summary)
      ->footer(examples_footer(examples))
      ->require_subcommand(0, 1);
  state_->app.set_version_flag("--version", version);
}

CommandLine::~CommandLine() = default;

Command CommandLine::add(const std::string& name, const std::string& summary) {
  CLI::App* command = state_->app.add_subcommand(name, summary)->footer("");
  if (summary.empty()) command->group("");
  return {*command, state_->actions[name]};
}

ExitStatus CommandLine::run(int argc, const char* const* argv) {
  // A closed pipe and a limit on file sizes are then failed writes, like a full disk, and the work goes on.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  try {
    state_->app.parse(argc, argv);
    if (state_->app.get_subcommands().empty()) {
      std::cerr << state_->app.help();
      return ExitStatus::bad_input;
    }
    const ExitStatus status = state_->actions.at(state_->app.get_subcommands().front()->get_name())();
    return std::cout.flush() || has_reader_left()
               ? status
               : fail(ExitStatus::bad_input, "cannot write to standard output");
  } catch (const CLI::Success& request) {
    state_->app.exit(request);
    return ExitStatus::fine;
  } catch (const CLI::ParseError& error) {
    return fail(ExitStatus::bad_input, text("{} (see --help)", error.what()));
  } catch (const InputError& error) {
    return fail(ExitStatus::bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return fail(ExitStatus::failed, "out of host memory");
  } catch (const std::exception& error) {
    return fail(ExitStatus::failed, error.what());
  }
}

}  // namespace lb::cli
