#include "stats/merge.hpp"

#include <algorithm>
#include <iostream>

#include "cli/command.hpp"
#include "core/file_claims.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "run/machine_names.hpp"

namespace lb::cli {
namespace {

struct MergeOptions {
  std::vector<std::string> shards;
  std::string output;
};

ExitStatus merge_files(const MergeOptions& options) {
  FileClaims claims;
  for (const std::string& path : options.shards) claims.reads(path, "the shard");
  claims.writes(options.output, "-o");
  require_ending(options.output, {".json"});

  std::vector<stats::NamedShard> shards;
  shards.reserve(options.shards.size());
  for (const std::string& path : options.shards) shards.push_back({path, read_result_file(path)});
  ResultFile whole = stats::merge_shards(std::move(shards));
  // The first release kept the paths in its reasons.
  std::ranges::for_each(whole.results, run::drop_machine_names);
  write_result_file(options.output, whole);
  std::cerr << text("Merged {} results of {} shards.\n", whole.results.size(), options.shards.size());
  return ExitStatus::fine;
}

}  // namespace

void add_merge_command(CommandLine& line) {
  const auto options = std::make_shared<MergeOptions>();
  Command command = line.add("merge", "Join the shards of one run into one result file");
  command.option("RESULT", options->shards, "Every shard's result file, in any order");
  command.option("-o,--output", options->output, "The joined result file").required().value_name("RESULT");
  command.examples({"latticebench merge shards/*.json -o result.json"}).runs([options] {
    return merge_files(*options);
  });
}

}  // namespace lb::cli
