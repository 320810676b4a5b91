#include <iostream>

#include "cli/command.hpp"
#include "cloud/cloud_writer.hpp"
#include "cloud/inspection.hpp"
#include "core/file_claims.hpp"
#include "core/text.hpp"

namespace lb::cli {
namespace {

struct GenerateOptions {
  std::string kind, output, order = "sorted";
  std::optional<int> resolution;
  std::optional<int64_t> size;
  std::optional<std::string> voxel;
  uint64_t seed = 0;
};

ExitStatus generate_file(const GenerateOptions& options) {
  FileClaims().writes(options.output, "-o");
  CloudSpec spec{.generate = from_name<Generator>(options.kind),
                 .resolution = options.resolution.value_or(0),
                 .seed = options.seed,
                 .order = *from_name<RowOrder>(options.order)};
  if (options.size) spec.sizes = {*options.size};
  if (options.voxel) spec.voxel = parse_voxel_size(*options.voxel);
  const int64_t points = write_generated_cloud(spec, options.output);
  std::cerr << text("wrote {} points to {}\n", points, options.output);
  return ExitStatus::fine;
}

}  // namespace

void add_generate_command(CommandLine& line) {
  const auto options = std::make_shared<GenerateOptions>();
  line.add("generate", "Write a synthetic cloud to a file")
      .option("KIND", options->kind, "What to generate")
      .one_of(names_of(Generator{}))
      .option("-o,--output", options->output, "A .ply, .pcd, .bin, .npy, .xyz, .pts, .csv or .txt file")
      .value_name("FILE")
      .required()
      .option("--size", options->size, "Voxels, or points for street (there about 120,000 by default)")
      .value_name("N")
      .option("--resolution", options->resolution, "For shell: the side of its cube")
      .value_name("R")
      .option("--voxel", options->voxel, "Write voxel centres on a grid of this size (default: 1)")
      .value_name("SIZE")
      .option("--order", options->order, "The order of the rows")
      .one_of(names_of(RowOrder{}))
      .option("--seed", options->seed, "The same seed gives the same cloud, here and in a sweep")
      .examples({"latticebench generate street -o street.ply --seed 7",
                 "latticebench generate shell --resolution 256 -o shell.npy",
                 "latticebench generate uniform --size 100000 --voxel 0.1 -o noise.csv"})
      .runs([options] { return generate_file(*options); });
}

}  // namespace lb::cli
