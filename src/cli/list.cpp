#include "cli/command.hpp"

namespace lb::cli {

void add_list_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
