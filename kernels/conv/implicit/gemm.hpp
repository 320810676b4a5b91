#pragma once

#include "kernels/conv/implicit/kernel.hpp"

namespace latticebench::kernels {

// A forward pass or, transposed, a dgrad: target rows are sums over source rows.
struct GemmProblem {
  Dtype dtype = Dtype::fp16;
  Weights weights;  // the shape alone
  int source_rows = 0;
  int target_rows = 0;
  bool transposed = false;
  bool mirrored = false;  // the schedule's taps run the other way, as in a submanifold layer's dgrad
  bool scaled = false;    // the epilogue has factors

  int source_channels() const { return transposed ? weights.channels_out : weights.channels_in; }
  int target_channels() const { return transposed ? weights.channels_in : weights.channels_out; }
  int row_bytes() const { return source_channels() * size_of(dtype); }
};

// Whether the kernel computes the problem, given code for `architecture` and that much shared memory a block.
bool can_run(const GemmKernel& kernel, const GemmProblem& problem, int architecture, size_t shared_bytes);

// One kernel on one problem. Rows that are no multiple of 16 bytes are padded in the workspace first.
// Splits, factors and such target rows go through fp32 sums in the workspace.
class ImplicitGemm {
 public:
  ImplicitGemm(const GemmKernel& kernel, const GemmProblem& problem, int splits);

  size_t packed_bytes() const { return packing_.bytes(problem_.weights.taps); }
  size_t workspace_bytes() const;
  // Padding included.
  double flop_per_row() const;

  void pack(const void* plain_weights, void* packed, cudaStream_t stream) const;
  void pack(const Transfer& parameters, void* packed, cudaStream_t stream) const;
  // The schedule has the kernel's tile_rows and this object's splits. All arrays are 16-byte aligned.
  // The workspace may hold anything, and serves one stream at a time.
  void run(const Schedule& schedule, const void* sources, const void* packed, const Epilogue& epilogue,
           void* targets, void* workspace, cudaStream_t stream) const;

 private:
  struct Workspace {
    void* padded_rows;
    float* sums;
    unsigned long long* tickets;
  };
  Workspace lay_out(Arena& arena) const;

  const GemmKernel* kernel_;
  GemmProblem problem_;
  int splits_;
  bool stores_directly_;
  Packing packing_;
};

// Copies rows to a pitch of round_up(row_bytes, 16), with zeros after each.
void pad_rows(const void* rows, int count, int row_bytes, void* padded, cudaStream_t stream);

}  // namespace latticebench::kernels
