#include "cli/run_options.hpp"
#include "worker/local_worker.hpp"

namespace lb::cli {

void add_worker_command(CommandLine& line) {
  line.add("worker", "").runs([] {
    worker::serve_supervisor(
        [](const worker::Setup& setup) { return load_variants(setup.plugins, setup.tuning); });
    return ExitStatus::fine;
  });
}

}  // namespace lb::cli
