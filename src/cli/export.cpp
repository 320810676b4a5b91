#include <iostream>
#include <memory>

#include "cli/command.hpp"
#include "core/files.hpp"
#include "core/stored_json.hpp"
#include "core/text.hpp"
#include "tune/table.hpp"

namespace lb::cli {
namespace {

struct ExportCommand {
  std::string table, output;
};

ExitStatus export_table(const ExportCommand& command) {
  std::error_code ignored;
  if (std::filesystem::equivalent(command.table, command.output, ignored)) {
    throw InputError(text("-o {}: that is the table itself", command.output));
  }
  const tune::Table table = tune::read_table(command.table);
  std::string header;
  reading(command.table, [&] { header = tune::header_text(table); });
  if (command.output.empty() || command.output == "-") {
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
