#include "cli/commands.hpp"

#include "cli/command.hpp"
#include "core/build_info.hpp"

namespace lb::cli {

int run_command_line(int argc, const char* const* argv) {
  CommandLine line("Checks and times sparse 3D convolution kernels.", version_text(),
                   {"latticebench run quick", "latticebench run sweep.json -o result.json",
                    "latticebench inspect scan.bin --voxel 0.05", "latticebench run --help"});
  for (const auto add :
       {add_run_command, add_list_command, add_inspect_command, add_generate_command, add_apply_command,
        add_conform_command, add_compare_command, add_gate_command, add_merge_command, add_tune_command,
        add_export_command, add_report_command, add_history_command, add_worker_command}) {
    add(line);
  }
  return static_cast<int>(line.run(argc, argv));
}

}  // namespace lb::cli
