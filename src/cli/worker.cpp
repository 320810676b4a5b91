#include "cli/run_options.hpp"
#include "variants/python/interpreter.hpp"
#include "worker/local_worker.hpp"

namespace lb::cli {

void add_worker_command(CommandLine& line) {
  const auto in_python = std::make_shared<bool>();
  line.add("worker", "").flag("--python", *in_python, "").runs([in_python] {
    if (*in_python) python::enter();
    worker::serve_supervisor(
        [](const worker::Setup& setup) { return load_variants(setup.extensions, setup.tuning); });
    return ExitStatus::fine;
  });
}

}  // namespace lb::cli
