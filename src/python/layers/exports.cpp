// The functions that latticebench.spconv calls. Those that give text give null if they fail, and then
// latticebench_failure says why. The text lasts until the thread's next call.
#include <algorithm>

#include "core/error.hpp"
#include "python/layers/level_search.hpp"
#include "python/layers/passes.hpp"

namespace latticebench::layers {
namespace {

enum class Failure { bad_argument, out_of_memory, other };

thread_local std::string last_text;
thread_local Failure last_failure;

template <class Action>
const char* guarded(const Action& action) noexcept {
  const auto fail = [](Failure kind, const std::exception& error) {
    last_failure = kind;
    last_text = error.what();
    return nullptr;
  };
  try {
    last_text = action();
    return last_text.c_str();
  } catch (const std::invalid_argument& error) {
    return fail(Failure::bad_argument, error);
  } catch (const lb::InputError& error) {
    return fail(Failure::bad_argument, error);
  } catch (const OutOfMemory& error) {
    return fail(Failure::out_of_memory, error);
  } catch (const std::bad_alloc& error) {
    return fail(Failure::out_of_memory, error);
  } catch (const std::exception& error) {
    return fail(Failure::other, error);
  }
}

template <class Action>
const char* guarded(const Cloud& cloud, const Action& action) noexcept {
  return guarded([&] {
    const std::unique_lock lock = cloud.enter();
    return action();
  });
}

}  // namespace

extern "C" {

const char* latticebench_failure(Failure* kind) {
  *kind = last_failure;
  return last_text.c_str();
}

const char* latticebench_use_tuning(const char* path, const char* const* gpus, size_t gpu_count) {
  return guarded([&] { return use_tuning(path, {gpus, gpu_count}); });
}

Cloud* latticebench_open_cloud(const Torch* torch, DeviceKind device, int ordinal, Stream stream,
                               int threads) {
  return new Cloud(*torch, device, ordinal, stream, threads);
}

Cloud* latticebench_branch_cloud(const Cloud* cloud) {
  auto* branch = new Cloud(*cloud);
  branch->maps = cloud->maps.branch();
  return branch;
}

void latticebench_close_cloud(Cloud* cloud) { delete cloud; }

KeptWeights* latticebench_open_kept_weights() { return new KeptWeights; }

void latticebench_close_kept_weights(KeptWeights* kept) { delete kept; }

const char* latticebench_count_distinct(Cloud* cloud, const Rows* rows, int* count) {
  return guarded(*cloud, [&] {
    *count = cloud->maps.count_distinct(*rows);
    return "";
  });
}

const char* latticebench_start_search(Cloud* cloud, const WantedRows* wanted, size_t levels,
                                      const Rows* source, LevelSearch** search) {
  return guarded(*cloud, [&] {
    *search = new LevelSearch(*cloud, {wanted, levels}, *source);
    return "";
  });
}

// Leaves the counts after one that does not fit as they were.
const char* latticebench_read_search(Cloud* cloud, const LevelSearch* search, int* counts) {
  return guarded(*cloud, [&] {
    std::ranges::copy(search->counts(), counts);
    return "";
  });
}

void latticebench_close_search(LevelSearch* search) { delete search; }

const char* latticebench_run_steps(Cloud* cloud, const Step* steps, size_t count, const Link* links,
                                   const Value* values, int inputs, bool deterministic) {
  return guarded(*cloud, [&] {
    return run_steps(*cloud, {steps, count}, links, values, inputs, deterministic);
  });
}

const char* latticebench_forward(Cloud* cloud, const Link* link, const Operator* op, const void* features,
                                 void* sums, float* statistics, void* output, bool deterministic) {
  return guarded(*cloud, [&] {
    return forward(*cloud, *link, *op, features, {sums, statistics}, output, deterministic);
  });
}

const char* latticebench_backward(Cloud* cloud, const Link* link, const Operator* op,
                                  const Gradients* gradients, bool deterministic) {
  return guarded(*cloud, [&] { return backward(*cloud, *link, *op, *gradients, deterministic); });
}

}  // extern "C"

}  // namespace latticebench::layers
