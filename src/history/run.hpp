#pragma once

#include <memory>

#include "core/costs.hpp"

// The little that a history keeps of a result file.
namespace lb::history {

// What a result, or a network, shares with those of other runs.
struct Subject {
  std::string id, case_id, config;
  uint64_t input = 0;  // a digest of the layer, the sizes and the coordinates
  int64_t rows = 0;
  bool is_backward = false;
  Status status = Status::passed;
  bool disturbed = false;

  bool operator==(const Subject&) const = default;
};

constexpr size_t kCostCount = static_cast<size_t>(Cost::packed_bytes) + 1;
constexpr double kUntold = -1;

struct Reading {
  std::shared_ptr<const Subject> subject;
  std::array<double, kCostCount> costs{};  // negative where it tells none that can be trusted

  double cost(Cost which) const { return costs[static_cast<size_t>(which)]; }
};

struct Run {
  std::string name;  // of its file, within the folder
  Environment environment;
  std::string sweep_digest;
  bool is_shard = false;
  std::vector<Reading> readings;
};

std::shared_ptr<const Subject> subject_of(const Result& result);
Reading reading_of(const Result& result, std::shared_ptr<const Subject> subject);

// `readings` stand for the file's results, which are not looked at.
Run run_of(const ResultFile& file, std::vector<Reading> readings);
Run run_of(const ResultFile& file);

// The seconds since 1970 of an ISO 8601 date, with or without a time. Without a zone it is UTC.
std::optional<double> seconds_of(const std::string& date);

}  // namespace lb::history
