#pragma once

namespace lb::cli {

class CommandLine;
void add_conform_command(CommandLine& line);

// The whole program; returns its exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace lb::cli
