#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cloud/cloud_spec.hpp"
#include "core/device_info.hpp"
#include "core/layer.hpp"

namespace lb {

// A set of rows: a cloud's own, or what some row-generating layers make of them, one after another.
struct Level {
  std::string cloud;
  std::vector<Layer> steps;  // `map` layers

  bool operator==(const Level&) const = default;
};

inline constexpr const char* kBestConfig = "best";
inline constexpr const char* kAllConfigs = "all";

// Who competes on a case.
struct Selection {
  std::string variants = "*";         // a name or a glob
  std::string configs = kBestConfig;  // or kAllConfigs, or one configuration's name

  bool operator==(const Selection&) const = default;
};

// One layer on one set of rows.
struct Case {
  // Unique in its sweep, and free of characters that a shell or a glob would read:
  // "street/conv/k3/c64to128/fp16/forward", or in a network "minkunet/street/stem.1/fp16/forward".
  std::string id;
  std::string cloud;
  Layer layer = bare_layer();
  Level input;
  std::optional<Level> target;        // the output rows of `target` and `inverse`
  std::vector<Selection> selections;  // at least one; two of them may match the same variant
  std::string network;                // empty outside a network
  std::string layer_name;             // the first of the network's layers that this case stands for

  // Its own, and those that its input and target come from.
  std::set<std::string> clouds() const { return {cloud, input.cloud, target ? target->cloud : cloud}; }
};

// One launch of a network. Identical layers share their case.
struct NetworkLaunch {
  std::string layer_name;
  std::string case_id;
};

inline constexpr const char* kInference = "inference";
inline constexpr const char* kTraining = "training";

// A network's inference or training step on one cloud, in one dtype.
struct NetworkRun {
  std::string network, cloud;
  std::string step;  // "inference" or "training"
  Dtype dtype = Dtype::fp32;
  std::vector<NetworkLaunch> launches;  // in order
};

struct Sweep {
  std::filesystem::path file;
  std::string description;
  uint64_t seed = 0;  // of the fills
  TimingMode timing = TimingMode::warm;
  std::map<std::string, CloudSpec> clouds;  // those that a case uses
  std::vector<Case> cases;                  // the networks' too
  std::vector<NetworkRun> networks;
  std::map<std::string, std::string> missing_files;  // by cloud: the message for a case that needs it
};

struct SweepOptions {
  std::optional<std::filesystem::path> data_dir;
  // A name or glob that matches none of these is refused. If empty, all are accepted.
  std::vector<std::string> known_variants;
  // Files, folders or globs that take the place of every generated street scan.
  std::vector<std::string> scans;
  FileReading scans_as;
};

// A path, or the name of a shipped sweep such as "quick". Throws InputError if it is neither.
std::filesystem::path find_sweep(const std::string& name_or_path);

// Reads no cloud. Throws InputError.
Sweep load_sweep(const std::string& name_or_path, const SweepOptions& options = {});

// Changes with the cases' ids, layers and selections, the clouds' settings, the seed and the timing mode,
// but not with the folder that the files are in.
std::string digest_of(const Sweep& sweep, const std::vector<Case>& cases);

}  // namespace lb
