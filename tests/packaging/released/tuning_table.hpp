// A tuning table, written by `latticebench export`.
#pragma once

namespace latticebench_tuning {

inline constexpr int kVersion = 1;
inline constexpr const char* kDevice = "NVIDIA H100 80GB HBM3";
inline constexpr int kComputeCapability = 90;
inline constexpr const char* kCommit = "911c88eae16f";

struct Entry {
  const char* op;  // these four are named as in a sweep
  const char* pass;
  const char* dtype;
  const char* support;
  int kernel[3];
  int stride[3];
  int dilation[3];
  int channels_in;
  int channels_out;
  int groups;
  bool normalized;
  const char* weights;
  long long rows;  // the forward pass's output rows
  double density;  // edges per such row
  const char* variant;
  const char* config;
};

inline constexpr Entry kEntries[] = {
    {"conv", "forward", "tf32", "submanifold", {3, 3, 3}, {1, 1, 1}, {1, 1, 1}, 32, 32, 1, false, "none", 4096, 24.0000, "implicit_mma", "mma16x32-sorted"},
    {"conv", "forward", "tf32", "cover", {2, 2, 2}, {2, 2, 2}, {1, 1, 1}, 32, 32, 1, false, "none", 512, 8.0000, "implicit_mma", "mma16x32-local"},
};

}  // namespace latticebench_tuning
