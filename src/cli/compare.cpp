#include "cli/command.hpp"

namespace lb::cli {

void add_compare_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
