#include "cli/command.hpp"

namespace lb::cli {

void add_generate_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
