#include "cli/command.hpp"

namespace lb::cli {

void add_report_command(CommandLine& /*line*/) {}

}  // namespace lb::cli
