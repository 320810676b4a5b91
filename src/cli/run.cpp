#include "cli/command.hpp"

namespace lb::cli {

void add_run_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
