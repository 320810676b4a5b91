#include "cli/command.hpp"

namespace lb::cli {

void add_gate_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
