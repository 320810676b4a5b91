#include "cli/command.hpp"

namespace lb::cli {

void add_worker_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
