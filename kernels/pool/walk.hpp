#pragma once

namespace latticebench::kernels {

// How an output-stationary kernel finds a row's edges. With listed_rows 0 every thread reads its row's whole
// column of the table. Otherwise a block first lists the edges of that many rows in shared memory, and its
// threads visit only those; this needs can_list().
struct Walk {
  static constexpr int kMostListedTaps = 32;
  static constexpr bool can_list(int taps, int channels, int result_bytes) {
    return taps <= kMostListedTaps && channels * result_bytes % 16 == 0;
  }

  int listed_rows = 0;  // a multiple of 32, at most 256
};

// Within a few percent of the best on large clouds, and it falls back to the table where it cannot list.
constexpr Walk kUsualWalk{128};

}  // namespace latticebench::kernels
