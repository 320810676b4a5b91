#include <iostream>
#include <memory>

#include "cli/command.hpp"
#include "core/file_claims.hpp"
#include "core/files.hpp"
#include "tune/table.hpp"

namespace lb::cli {
namespace {

struct ExportCommand {
  std::string table, output;
};

ExitStatus export_table(const ExportCommand& command) {
  const bool prints = command.output.empty() || command.output == "-";
  FileClaims claims;
  claims.reads(command.table, "the table itself");
  if (!prints) claims.writes(command.output, "-o");
  require_ending(command.output,
                 {".hpp", ".h", ".hh", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".cpp", ".cc", ".cu"});

  const tune::Table table = tune::read_table(command.table);
  const std::string header = blaming(command.table, [&] { return tune::header_text(table); });
  for (const std::string& warning : tune::lost_kernel_warnings(table, command.table))
    std::cerr << warning << '\n';
  if (prints) {
    std::cout << header;
  } else {
    replace_file(command.output, header);
  }
  return ExitStatus::fine;
}

}  // namespace

void add_export_command(CommandLine& line) {
  const auto options = std::make_shared<ExportCommand>();
  Command command = line.add("export", "Write a tuning table as a C++ header");
  command.option("TABLE", options->table, "A table from tune");
  command.option("-o,--output", options->output, "In place of standard output").value_name("HEADER");
  command.examples({"latticebench export table.json -o tuning.hpp"});
  command.runs([options] { return export_table(*options); });
}

}  // namespace lb::cli
