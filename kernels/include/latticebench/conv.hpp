#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string>

// Sparse convolution on the caller's stream and memory. Nothing here allocates on the GPU or waits for it,
// unless it says so. Arrays are row-major and 256-byte aligned. Errors are thrown as std::exception.
namespace latticebench {

// fp8 is e4m3 in and fp16 out. tf32 is stored as float.
enum class Dtype { tf32, fp16, bf16, fp8 };
enum class Pass { forward, dgrad };

// Distinct (batch, x, y, z) rows on the GPU, in any order.
struct Rows {
  const int4* coords = nullptr;
  int count = 0;
};

// Every edge obeys fine = stride * coarse + dilation * tap - padding, per axis.
struct Window {
  int3 kernel{3, 3, 3};
  int3 stride{1, 1, 1};
  int3 padding{1, 1, 1};
  int3 dilation{1, 1, 1};
};

struct Layer {
  int channels_in = 0;
  int channels_out = 0;
  Dtype dtype = Dtype::fp16;
  Window window;
  Pass pass = Pass::forward;
  bool transposed = false;  // reads the coarse level and writes the fine one
  int groups = 1;
  bool relu = false;  // forward only, after the bias
};

// The rows of the forward pass; for a submanifold layer both are the same array.
struct Sites {
  Rows input;
  Rows output;
  double density = 7;  // edges per output row; it only guides the choice of kernel
};

// A variant and a configuration, named as in results and tuning tables.
struct Choice {
  std::string variant;
  std::string config;
};

// One layer on one set of sites, for the current device.
class Conv {
 public:
  // A built-in rule chooses if `preferred` is empty, is no implicit GEMM or cannot run this layer.
  Conv(const Layer& layer, const Sites& sites, const Choice& preferred = {});

  const Choice& choice() const;
  size_t map_bytes() const;
  size_t packed_bytes() const;
  size_t workspace_bytes() const;

  // Whether a map that `other` built serves this layer too. One launch at a time may use a map.
  bool shares_map_with(const Conv& other) const;

  // Once per sites.
  void build_map(void* map, cudaStream_t stream) const;
  // Once per weights, which are [taps, in, out] or [taps, groups, in / groups, out / groups].
  void pack(const void* weights, void* packed, cudaStream_t stream) const;
  // Features to output or, for dgrad, the output's gradient to the features'. `bias` may be null.
  void run(void* map, const void* packed, const void* source, const void* bias, void* target, void* workspace,
           cudaStream_t stream) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

// The output rows of a strided or generative layer: every cell with an edge, in ascending order.
// Waits for the stream, and returns their count; if that is above `capacity`, `output` holds nothing of use.
size_t output_rows_scratch_bytes(int capacity);
int find_output_rows(const Layer& layer, const Rows& input, int4* output, int capacity, void* scratch,
                     cudaStream_t stream);

}  // namespace latticebench
