#pragma once

namespace lb::cli {

// The whole program; returns its exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace lb::cli
