#include "sweep/sweep.hpp"

#include <algorithm>

#include "cloud/cloud_file.hpp"
#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/installation.hpp"
#include "core/text.hpp"
#include "sweep/case_entry.hpp"
#include "sweep/case_id.hpp"
#include "sweep/cloud_keys.hpp"
#include "sweep/network_entry.hpp"
#include "sweep/parse.hpp"

namespace lb {
namespace {

namespace fs = std::filesystem;

constexpr int kSweepVersion = 1;

fs::path shipped_folder() { return share_folder() / "configs"; }

std::vector<std::string> shipped_names() {
  std::error_code ignored;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(shipped_folder(), ignored)) {
    const fs::path stem = entry.path().stem();
    if (entry.path().extension() == ".json" && !stem.has_extension()) names.push_back(stem);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::set<std::string> clouds_used_by(const std::vector<Case>& cases) {
  std::set<std::string> names;
  for (const Case& one : cases) names.merge(one.clouds());
  return names;
}

void parse_cases(const JsonNode& root, const KnownNames& names, Sweep& sweep) {
  CaseBudget budget;
  std::vector<CaseEntry> entries;
  std::vector<NetworkEntry> networks;
  if (const auto typed = root.find("cases")) {
    for (const JsonNode& entry : typed->items()) entries.emplace_back(entry, names, budget);
  }
  if (const auto typed = root.find("networks")) {
    for (const auto& [name, network] : typed->members()) networks.emplace_back(name, network, names, budget);
  }
  if (entries.empty() && networks.empty()) root.fail(R"(the sweep has no "cases" and no "networks")");
  CaseList cases;
  for (const CaseEntry& entry : entries) entry.expand(cases);
  for (NetworkEntry& network : networks) network.expand(cases, sweep.networks);
  sweep.cases = cases.take();
}

std::vector<fs::path> search_folders(const SweepOptions& options, const fs::path& fallback) {
  if (!options.data_dir) return {fallback};
  return {*options.data_dir, fallback};
}

void locate_cloud_files(const JsonNode& typed_clouds, const SweepOptions& options, Sweep& sweep) {
  const std::vector<fs::path> folders = search_folders(options, sweep.file.parent_path());
  for (auto& [name, spec] : sweep.clouds) {
    try {
      spec.files = locate_files(spec.files, folders);
    } catch (const InputError& error) {
      const char* hint = options.data_dir ? "" : " (--data-dir names another folder to look in)";
      sweep.missing_files[name] =
          typed_clouds.at(name).at("files").complaint(std::string(error.what()) + hint);
    }
  }
}

void use_own_scans(const SweepOptions& options, Sweep& sweep) {
  const std::vector<fs::path> files =
      locate_files({options.scans.begin(), options.scans.end()}, search_folders(options, ""));
  const auto voxel_files = std::ranges::count_if(
      files, [&](const fs::path& file) { return is_voxel_file(file, options.scans_as); });
  if (voxel_files > 0 && voxel_files < std::ssize(files))
    throw InputError("--scans: some of these files hold voxels and others points, which share no grid");
  // A .bin that is not said to hold voxels needs a size.
  const bool needs_voxel = !std::ranges::all_of(
      files, [&](const fs::path& file) { return may_hold_voxels(file, options.scans_as); });
  bool replaced = false;
  for (auto& [name, spec] : sweep.clouds) {
    if (spec.generate != Generator::street) continue;
    spec.generate.reset();
    spec.sizes.clear();
    spec.files = files;
    spec.reading = options.scans_as;
    if (voxel_files > 0) {  // the street's grid is in metres
      spec.voxel = needs_voxel ? std::optional(Point{1, 1, 1}) : std::nullopt;
      spec.range.reset();
      spec.origin = {};
    }
    replaced = true;
  }
  if (!replaced)
    throw InputError(text("--scans: {} has no generated street scan to replace", sweep.file.string()));
}

void add_cloud(const CloudSpec& spec, Digest& digest) {
  for (const fs::path& file : spec.files) digest.add(file.filename().string());
  if (spec.coords) digest.add(*spec.coords);
  digest.add(spec.sizes);
  const PointRange range = spec.range.value_or(PointRange{});
  digest.add(std::vector<Point>{spec.voxel.value_or(Point{}), spec.origin, range.min, range.max});
  digest.add(text("{} {} {} {} {} {} {} {} {}", spec.generate ? name_of(*spec.generate) : "", spec.batches,
                  spec.resolution, spec.seed, spec.reading.columns, spec.offset[0], spec.offset[1],
                  spec.offset[2], name_of(spec.order)));
  // The columns are above, where journals of interrupted runs have them.
  for (const std::string& setting : spec.reading.settings()) {
    if (!setting.starts_with("columns=")) digest.add(setting);
  }
}

}  // namespace

fs::path find_sweep(const std::string& name_or_path) {
  std::error_code ignored;
  fs::path typed = name_or_path;
  if (typed.has_parent_path() || (fs::exists(typed, ignored) && !fs::is_directory(typed, ignored)))
    return typed;
  const std::vector<std::string> shipped = shipped_names();
  for (const std::string& name : shipped) {
    if (name_or_path == name || name_or_path == name + ".json") return shipped_folder() / (name + ".json");
  }
  throw InputError(text("{}: no such file{}", name_or_path,
                        shipped.empty() ? "" : ", nor one of the shipped sweeps: " + join(shipped, ", ")));
}

Sweep parse_sweep(const JsonNode& root, const std::vector<std::string>& known_variants) {
  Sweep sweep;
  check_version(root, kSweepVersion);
  root.allow_keys({"$schema", "version", "description", "seed", "timing", "clouds", "cases", "networks"});
  if (const auto schema = root.find("$schema")) schema->string();
  if (const auto description = root.find("description")) sweep.description = description->string();
  if (const auto seed = root.find("seed")) sweep.seed = seed->seed();
  if (const auto timing = root.find("timing")) sweep.timing = timing->named<TimingMode>("timing mode");

  KnownNames names{.variants = known_variants};
  for (const auto& [name, cloud] : root.at("clouds").members()) {
    check_name(cloud, name);
    sweep.clouds.emplace(name, parse_cloud(cloud));
    names.clouds.insert(name);
  }
  parse_cases(root, names, sweep);

  const std::set<std::string> used = clouds_used_by(sweep.cases);
  std::erase_if(sweep.clouds, [&](const auto& cloud) { return !used.contains(cloud.first); });
  return sweep;
}

Sweep load_sweep(const std::string& name_or_path, const SweepOptions& options) {
  const fs::path file = find_sweep(name_or_path);
  const JsonNode root = JsonNode::load(file);
  Sweep sweep = parse_sweep(root, options.known_variants);
  sweep.file = file;
  locate_cloud_files(root.at("clouds"), options, sweep);
  if (options.scans.empty() && options.scans_as != FileReading{})
    throw InputError("--scans-as needs --scans");
  if (!options.scans.empty()) use_own_scans(options, sweep);
  return sweep;
}

std::string digest_of(const Sweep& sweep, const std::vector<Case>& cases) {
  Digest digest;
  digest.add(text("{} {}", sweep.seed, name_of(sweep.timing)));
  for (const std::string& cloud : clouds_used_by(cases)) add_cloud(sweep.clouds.at(cloud), digest);
  for (const Case& one : cases) {
    digest.add(join(
        {one.id, layer_label(one.layer), level_label(one.input), level_label(one.target.value_or(Level{}))},
        " "));
    for (const Selection& selection : one.selections)
      digest.add(selection.variants + " " + selection.configs);
  }
  return digest.hex();
}

}  // namespace lb
