#pragma once

#include "kernels/map/layouts.hpp"
#include "kernels/pool/pool.hpp"
#include "kernels/pool/tiles.hpp"
#include "kernels/pool/walk.hpp"

// Pools over a kernel map, plain or transposed. A row with no edge gives 0.
namespace latticebench::kernels {

struct LocalPool {
  Pool pool;
  // Each function says which tables it reads; `rows` must be set in both.
  Table gather;
  Table reversed;
  // An edge counts with one of these weights, or else with 1. A mean divides by the weights present.
  const float* tap_weights = nullptr;   // [taps]
  const float* edge_weights = nullptr;  // shaped like the gather table, for the functions that read it alone
  // From total_weights, for a mean in every function but gather_pool.
  const float* totals = nullptr;
};

// Trilinear upsampling's weights times the stride's volume, which makes them whole numbers.
void trilinear_tap_weights(const Window& window, float* tap_weights, cudaStream_t stream);

// The sum of each output row's weights. `tap_weights` may be null.
void total_weights(const Table& gather, const float* tap_weights, float* totals, cudaStream_t stream);

// Each output row reads its inputs, through the gather table. Deterministic.
void gather_pool(const LocalPool& local, const void* features, void* output, Walk walk, cudaStream_t stream);

// The same without weights, through tiles: it needs can_tile(), and takes no fp8. A sum over the reversed
// table's tiles is the sum's gradient.
void tiled_pool(const Pool& pool, const EdgeTiles& tiles, const void* features, void* output,
                cudaStream_t stream);

// Each input row reads its outputs' gradients, through the reversed table; a maximum needs the gather table
// too. Deterministic.
size_t gather_pool_backward_workspace(const LocalPool& local);
void gather_pool_backward(const LocalPool& local, const PoolGradient& gradient, Walk walk, void* workspace,
                          cudaStream_t stream);

// A maximum's second step alone: `shares` [output rows, channels] is what each tied input receives.
void gather_tie_shares(const LocalPool& local, const PoolGradient& gradient, float* shares, Walk walk,
                       cudaStream_t stream);

// How many edges reach a row that a scatter writes. With one at most, plain stores replace the atomics.
enum class Arrivals { many, at_most_one, exactly_one };

// For `rows` rows written.
size_t scatter_pool_workspace(const Pool& pool, int rows, Arrivals arrivals);

// Each input row adds itself to its outputs, through the reversed table. No fp8.
void scatter_pool(const LocalPool& local, const void* features, void* output, Arrivals arrivals,
                  void* workspace, cudaStream_t stream);

// Each output row adds its gradient to its inputs', through the gather table.
void scatter_pool_backward(const LocalPool& local, const PoolGradient& gradient, Arrivals arrivals,
                           void* workspace, cudaStream_t stream);

}  // namespace latticebench::kernels
