#include "cli/command.hpp"

namespace lb::cli {

void add_apply_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
