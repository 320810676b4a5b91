#include "cli/commands.hpp"

int main(int argc, char** argv) { return lb::cli::run_command_line(argc, argv); }
