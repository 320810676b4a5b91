#pragma once

#include "python/layers/cloud.hpp"

namespace latticebench::layers {

// Finds the rows of a chain of levels. On a GPU that is on a stream of its own, beside the layers that the
// cloud's stream is given meanwhile. The source and the outputs must outlive it.
class LevelSearch {
 public:
  LevelSearch(const Cloud& cloud, std::span<const WantedRows> wanted, const Rows& source);
  LevelSearch(const LevelSearch&) = delete;
  LevelSearch& operator=(const LevelSearch&) = delete;
  ~LevelSearch();

  // As read_levels. It waits for the search alone.
  std::vector<int> counts() const;

 private:
  DeviceKind device_;
  Stream stream_ = nullptr;
  std::vector<Level> levels_;
  std::shared_ptr<void> scratch_;
};

}  // namespace latticebench::layers
