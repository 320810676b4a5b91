// The whole tool as a shared library, for the Python process that stands in for the executable.
#include <iostream>

#include "cli/commands.hpp"
#include "core/build_info.hpp"
#include "core/error.hpp"
#include "core/installation.hpp"
#include "variants/python/interpreter.hpp"

// `argv` is the executable's path and version, and then its own arguments.
extern "C" int latticebench_main(int argc, const char* const* argv, const lb::python::Callbacks* callbacks) {
  if (lb::version_text() != argv[1]) {
    std::cerr << "latticebench: " << argv[0] << " is " << argv[1] << ", but Python's package is "
              << lb::version_text() << '\n';
    return static_cast<int>(lb::ExitStatus::bad_input);
  }
  lb::stand_in_for(argv[0]);
  lb::python::attach(*callbacks);
  return lb::cli::run_command_line(argc - 2, argv + 2);
}
