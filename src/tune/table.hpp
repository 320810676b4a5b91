#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <latticebench/tuning.hpp>
#include <map>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "core/result.hpp"

namespace lb::tune {

inline constexpr int kTableVersion = 1;

using latticebench::TuningKey;

inline TuningKey key_of(const Layer& layer, int64_t rows, int64_t edges) {
  return {layer, rows, density_of(edges, rows)};
}

struct TableEntry {
  TuningKey key{bare_layer()};
  std::string variant, config;
  std::string case_id;     // where it was tuned
  double time_us = 0;      // measured after it had won
  bool cut_short = false;  // a budget ended its search
};

// A tuned network, and what it was compared with.
struct TunedNetwork {
  NetworkTotal total;
  std::map<std::string, double> rivals_us;  // replayed times, by kAutoName and the names below
};
inline constexpr const char* kPerLayerName = "per_layer";  // each layer's fastest, whatever its maps cost
inline constexpr const char* kEarlierName = "earlier_table";

struct Table {
  Environment environment;
  std::vector<TableEntry> entries;
  std::vector<TunedNetwork> networks;

  // Takes those of the other's entries and networks that this table has not tuned again.
  // Gives the number of those entries.
  size_t keep_from(const Table& earlier);
  // Drops each entry whose search was cut short where the other has one whose search was finished, and the
  // networks that were replayed with it.
  void yield_to(const Table& earlier);
};

// Throws InputError, naming the file and the cause.
Table read_table(const std::filesystem::path& path);
void write_table(const std::filesystem::path& path, const Table& table);

// Throws InputError unless the table is for this model of device.
void require_device(const Table& table, const std::string& path, const DeviceInfo& device);
// One for each configuration of a built-in variant that the table names and this build lacks.
std::vector<std::string> lost_kernel_warnings(const Table& table, const std::string& path);
// All of the above. Another build's table gets a warning: its entries may no longer be the fastest.
Table read_table_for(const std::string& path, const Environment& now,
                     const std::function<void(const std::string&)>& warn);

// C++17 that includes nothing. Throws InputError if the table has no entries.
std::string header_text(const Table& table);

}  // namespace lb::tune
