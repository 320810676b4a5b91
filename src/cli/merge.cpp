#include "cli/command.hpp"

namespace lb::cli {

void add_merge_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
