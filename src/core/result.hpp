#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/device_info.hpp"
#include "core/layer.hpp"
#include "core/numerics.hpp"

namespace lb {

// `unchecked` ran without a fault, but was not compared with the reference. Workers never say it: see
// mark_if_unchecked.
enum class Status { passed, wrong, unsupported, crashed, timeout, out_of_memory, unchecked };
LB_ENUM_NAMES(Status, "passed", "wrong", "unsupported", "crashed", "timeout", "out_of_memory", "unchecked")

// What a run did for each result.
enum class RunEffort { full, brief, check_only, once };
LB_ENUM_NAMES(RunEffort, "full", "brief", "check_only", "once")

// The variant that hands each case to another.
inline constexpr const char* kAutoName = "auto";

// Microseconds per launch.
struct Timing {
  double median = 0;
  double spread = 0;  // the interquartile range
  std::vector<double> samples;
  int sm_clock_mhz = 0;  // 0 where unknown
  int throttled_samples = 0;
};

// One direct launch from an idle GPU, in microseconds. It is what peers are compared by.
struct Activity {
  double gpu_us = 0;   // for which a kernel, a copy or a fill was running
  double wall_us = 0;  // on the host's clock
};

struct ErrorSummary {
  double max_abs = 0;
  double bound_ratio = 0;  // the worst error over its bound; above 1 is wrong
};

// One variant on one case. A case that no chosen variant is for has one `unsupported` result with no variant.
struct Result {
  std::string id;       // "<case id>/<variant>", and "/<config>" unless configs is "best"
  std::string case_id;  // shared by the variants that compete
  std::string cloud;
  Layer layer = bare_layer();
  std::string network;     // empty outside a network
  std::string layer_name;  // within the network
  std::string variant;
  std::string config;
  std::string peer;  // the name and version of the other library that the variant runs
  Status status = Status::unsupported;
  std::string reason;  // for any status but passed
  int64_t rows_in = 0, rows_out = 0, edges = 0;
  std::string input_digest;  // of the coordinates, so that comparisons can refuse another input
  std::optional<Timing> time_us;
  std::optional<Activity> activity;  // in a GPU run with peers
  double schedule_us = 0, pack_us = 0, pack_activity_us = 0;
  std::map<std::string, double> schedule_parts_us;   // by map product
  std::map<std::string, double> shared_products_us;  // in a network: the same, by ProductEntry::id
  std::map<std::string, double> tried_us;            // under "best": each configuration's brief time
  int64_t workspace_bytes = 0, schedule_bytes = 0, packed_bytes = 0;
  std::optional<int64_t> schedule_scratch_bytes;  // the first release stored none
  bool disturbed = false;                         // other work took the device, so its times may be false
  double useful_flop = 0, executed_flop = 0, least_bytes = 0;
  double floor_us = 0;  // 0 where the ceilings were not measured
  bool deterministic = false;
  bool both_gradients = false;  // its times are those of dgrad and wgrad together
  bool synchronises = false;
  bool network_synchronises = false;  // in a network: its launch or a map product waits for the host
  Numerics numerics;                  // the roundings that the configuration declared
  std::optional<ErrorSummary> error;
};

// A file that a run read. Its folder is left out, since that tells of the machine.
struct SourceFile {
  std::string name;
  std::string digest;  // of its contents

  bool operator==(const SourceFile&) const = default;
};

struct Environment {
  DeviceInfo device;
  std::string toolkit;  // empty without CUDA
  std::string version, commit, build;
  std::string date;
  uint64_t seed = 0;
  TimingMode timing = TimingMode::warm;
  double copy_bytes_per_s = 0;
  std::map<std::string, double> matrix_flop_per_s;  // by dtype
  double timer_us = 0;                              // the timer's least step; 0 if unknown
  std::map<std::string, std::string> labels;        // from --label
  std::vector<SourceFile> plugins;
  std::optional<SourceFile> tuning;
};

// Copies the ceilings and the timer's step that `known` lacks, and says whether there were any.
bool keep_ceilings(const Environment& measured, Environment& known);

// What a report needs to picture a cloud.
struct CloudSummary {
  int64_t rows = 0;
  int batches = 1;
  std::vector<int64_t>
      neighbour_histogram;            // rows by their count of 3x3x3 neighbours, self included: 28 bins
  std::vector<std::string> top_view;  // lines of digits 0-9: the log density of voxels seen from above
  std::vector<SourceFile> files;      // none for a generated cloud
};

// A network's chosen kernels, replayed in order.
struct NetworkTotal {
  std::string network, cloud;
  std::string step;  // "inference" or "training"
  Dtype dtype = Dtype::fp32;
  std::vector<std::string> chosen;       // result ids, in launch order
  std::map<std::string, double> map_us;  // by map
  double layers_us = 0, maps_us = 0;     // sums of the separate measurements
  double replayed_us = 0;
  bool disturbed = false;  // as in a Result
};

struct Shard {
  int index = 0, count = 1;
};

struct ResultFile {
  Environment environment;
  std::string sweep_digest;  // of the selected cases, the same in every shard
  std::optional<Shard> shard;
  std::map<std::string, CloudSummary> clouds;
  std::vector<Result> results;
  std::vector<NetworkTotal> networks;
  std::optional<RunEffort> effort;  // the first release stored none
};

// Workers, and the files of the first release, give an unchecked result as passed with this reason.
inline constexpr const char* kNotChecked = "not checked";
void mark_if_unchecked(Result& result);

// Wrong, crashed or timed out.
bool is_fault(Status status);

// Whether it ran with no fault, checked or not.
bool is_sound(const Result& result);

// 0 unless the result passed and was timed.
double median_us(const Result& result);

// Whether the variant got to work on the case, for better or worse.
bool has_run(const Result& result);

// The ids of the cases that no variant ran, in the results' order.
std::vector<std::string> unrun_cases(const std::vector<Result>& results);

}  // namespace lb
