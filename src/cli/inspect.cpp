#include <algorithm>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cloud/inspection.hpp"
#include "core/text.hpp"

namespace lb::cli {
namespace {

struct InspectOptions {
  std::string file;
  std::optional<std::string> voxel;
  std::map<std::string, std::optional<std::string>> reading;  // by key
  bool json = false;
};

std::string inspection_json(const std::string& file, const Inspection& found) {
  using Object = nlohmann::ordered_json;
  Object all{{"version", 1},
             {"file", file},
             {"points", found.points},
             {"finite", found.finite},
             {"min", found.bounds ? Object(found.bounds->min) : Object()},
             {"max", found.bounds ? Object(found.bounds->max) : Object()},
             {"batches", found.batches}};
  if (found.voxel) {
    all["voxel"] = *found.voxel;
    all["voxels"] = found.levels.front().voxels;
    all["edges"] = found.levels.front().edges;
  }
  for (const LevelDensity& level : found.levels) {
    all["levels"].push_back({{"stride", level.stride}, {"voxels", level.voxels}, {"edges", level.edges}});
  }
  if (!found.note.empty()) all["note"] = found.note;
  all["warnings"] = found.warnings;
  return all.dump(2, ' ', false, Object::error_handler_t::replace) + '\n';
}

std::string inspection_text(const Inspection& found) {
  const auto point = [](const Point& at) { return text("{:.10g} {:.10g} {:.10g}", at[0], at[1], at[2]); };
  std::string shown = text("points   {}\nfinite   {}\n", found.points, found.finite);
  if (found.batches > 1) shown += text("batches  {}\n", found.batches);
  if (found.bounds)
    shown += text("min      {}\nmax      {}\n", point(found.bounds->min), point(found.bounds->max));
  if (!found.voxel) return shown;
  shown += text("voxel    {}\nvoxels   {}\nedges    {}\n\nstride      voxels        edges  neighbours\n",
                point(*found.voxel), found.levels.front().voxels, found.levels.front().edges);
  for (const LevelDensity& level : found.levels) {
    shown +=
        text("{:>6} {:>11} {:>12} {:>11.2f}\n", level.stride, level.voxels, level.edges, level.neighbours());
  }
  return shown;
}

ExitStatus inspect_file(const InspectOptions& options) {
  const auto voxel = options.voxel ? std::optional(parse_voxel_size(*options.voxel)) : std::nullopt;
  FileReading reading;
  for (const auto& [key, value] : options.reading) {
    if (value) reading.set(key, *value);
  }
  const Inspection found = inspect_cloud(options.file, voxel, reading);
  if (!found.note.empty()) std::cerr << options.file << ": " << found.note << '\n';
  std::cout << (options.json ? inspection_json(options.file, found) : inspection_text(found));
  for (const std::string& warning : found.warnings) std::cerr << "warning: " << warning << '\n';
  return ExitStatus::fine;
}

}  // namespace

void add_inspect_command(CommandLine& line) {
  const auto options = std::make_shared<InspectOptions>();
  Command command = line.add("inspect", "Show a point cloud's size, bounds and density");
  command
      .option("FILE", options->file, "A .bin, .ply, .pcd, .las, .laz, .npy, .npz, .obj, .ptx or text table")
      .option("--voxel", options->voxel, "Count voxels and 3x3x3 edges at this size, in the cloud's units")
      .value_name("SIZE");
  for (const ReadingKey& key : reading_keys()) {
    std::string option = "--" + key.name;
    std::ranges::replace(option, '_', '-');
    command.option(option, options->reading[key.name], key.help).value_name(key.value_name);
  }
  command.flag("--json", options->json, "Print JSON")
      .examples({"latticebench inspect scan.bin --voxel 0.05",
                 "latticebench inspect sweep.bin --columns 5 --voxel 0.075x0.075x0.2",
                 "latticebench inspect coords.npy --fields batch,z,y,x",
                 "latticebench inspect survey.las --json"})
      .runs([options] { return inspect_file(*options); });
}

}  // namespace lb::cli
