#include "cli/run_options.hpp"
#include "runner/local_worker.hpp"

namespace lb::cli {

void add_worker_command(CommandLine& line) {
  line.add("worker", "").runs([] {
    runner::serve_supervisor(
        [](const runner::Setup& setup) { return load_variants(setup.plugins, setup.tuning); });
    return ExitStatus::fine;
  });
}

}  // namespace lb::cli
