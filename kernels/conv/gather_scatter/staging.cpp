#include "kernels/conv/gather_scatter/staging.hpp"

#include <algorithm>
#include <utility>

namespace latticebench::kernels {
namespace {

// About what a GPU moves in the time of one small GEMM call.
constexpr int64_t kBytesPerCall = 4 << 20;

int64_t padding_limit_of(Batching batching, size_t slot_bytes) {
  return batching == Batching::adjacent ? kBytesPerCall / static_cast<int64_t>(slot_bytes) : 0;
}

std::vector<TapBatch> mirrored_batches(const std::vector<int>& counts) {
  std::vector<TapBatch> batches;
  for (int low = 0, high = static_cast<int>(counts.size()) - 1; low <= high; ++low, --high) {
    if (low < high && counts[low] > 0 && counts[high] > 0) {
      batches.push_back({low, high - low, 2, std::max(counts[low], counts[high])});
    } else if (const int tap = counts[low] > 0 ? low : high; counts[tap] > 0) {
      batches.push_back({tap, 1, 1, counts[tap]});
    }
  }
  return batches;
}

// A tap joins the batch before it if that adds less than `padding_limit` slots of padding.
std::vector<TapBatch> adjacent_batches(const std::vector<int>& counts, int64_t padding_limit) {
  std::vector<TapBatch> batches;
  for (int tap = 0; tap < std::ssize(counts); ++tap) {
    if (counts[tap] == 0) continue;
    if (tap > 0 && counts[tap - 1] > 0) {
      TapBatch& last = batches.back();
      const int rows = std::max(last.rows, counts[tap]);
      if (int64_t{rows - last.rows} * last.taps + (rows - counts[tap]) < padding_limit) {
        last = {last.first_tap, 1, last.taps + 1, rows};
        continue;
      }
    }
    batches.push_back({tap, 1, 1, counts[tap]});
  }
  return batches;
}

}  // namespace

int identity_tap(const Layer& layer) {
  if (layer.support != Support::submanifold) return -1;
  const Window& window = layer.window;
  int tap = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const int position = window.padding[axis] / window.dilation[axis];
    const int rest = window.padding[axis] % window.dilation[axis];
    if (rest != 0 || position < 0 || position >= window.kernel[axis]) return -1;
    tap = tap * window.kernel[axis] + position;
  }
  return tap;
}

Staging stage_taps(const std::vector<int32_t>& starts, int identity, Batching batching, size_t slot_bytes) {
  std::vector<int> counts(starts.size() - 1);
  for (int tap = 0; tap < std::ssize(counts); ++tap) counts[tap] = starts[tap + 1] - starts[tap];
  const int identity_rows = identity < 0 ? 0 : std::exchange(counts[identity], 0);
  const int64_t padding_limit = padding_limit_of(batching, slot_bytes);

  Staging staging;
  staging.batches =
      batching == Batching::mirrored ? mirrored_batches(counts) : adjacent_batches(counts, padding_limit);
  if (identity_rows > 0) staging.batches.push_back({identity, 1, 1, identity_rows});
  for (const TapBatch& batch : staging.batches) {
    for (int member = 0; member < batch.taps; ++member) {
      staging.slots.first[batch.first_tap + member * batch.tap_step] =
          static_cast<int32_t>(staging.slot_count);
      staging.slot_count += batch.rows;
    }
  }
  if (staging.slot_count > INT32_MAX) throw OutOfMemory("the padded taps need more than 2^31 staged rows");
  staging.gathered_slots = staging.slot_count - identity_rows;
  return staging;
}

int64_t most_slots(int taps, int64_t tap_pairs, int64_t pairs, Batching batching, size_t slot_bytes) {
  const int64_t padding =
      batching == Batching::mirrored ? pairs : (taps - 1) * padding_limit_of(batching, slot_bytes);
  return std::min(pairs + padding, taps * std::min(tap_pairs, pairs));
}

}  // namespace latticebench::kernels
