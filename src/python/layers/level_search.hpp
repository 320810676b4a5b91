#pragma once

#include <span>

#include "python/layers/cloud.hpp"

namespace latticebench::layers {

// Finds the rows of a chain of levels. On a GPU that is on a stream of its own, beside the layers that the
// cloud's stream is given meanwhile. The source and the outputs must outlive it.
class LevelSearch {
 public:
  LevelSearch(const Cloud& cloud, std::span<const WantedRows> wanted, const Rows& source);

  // As read_levels. It waits for the search alone.
  std::vector<int> counts() const;

 private:
  struct Drain {
    void operator()(Stream stream) const;
  };

  DeviceKind device_;
  std::vector<Level> levels_;
  std::shared_ptr<void> scratch_;
  // Null on the CPU. It is drained before the scratch memory goes back to PyTorch, since a search that no
  // layer asked for may still be writing.
  std::unique_ptr<std::remove_pointer_t<Stream>, Drain> stream_;
};

}  // namespace latticebench::layers
