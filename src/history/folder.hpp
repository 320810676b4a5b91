#pragma once

#include <filesystem>

#include "history/run.hpp"

namespace lb::history {

// A file or subfolder that gives no run. The name is its path within the folder.
struct Skipped {
  std::string name, reason;
};

struct Listing {
  std::filesystem::path folder;
  std::vector<std::filesystem::path> files;  // within the folder, sorted
  std::vector<Skipped> skipped;
};

// The .json files at any depth, but for hidden ones. Throws InputError if there is no such folder.
Listing list_folder(const std::filesystem::path& folder);

struct Folder {
  std::vector<Run> runs;  // by date, and by name within one date
  std::vector<Skipped> skipped;
};

// On all cores. Copies of a run are skipped, and earlier histories are passed over in silence.
Folder read_folder(const Listing& listing);

// Whether `history` wrote it, as JSON.
bool is_history_file(const std::filesystem::path& path);

}  // namespace lb::history
