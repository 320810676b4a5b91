#include "cli/command.hpp"

namespace lb::cli {

void add_tune_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
