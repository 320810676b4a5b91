#include "cli/command.hpp"

namespace lb::cli {

void add_inspect_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
