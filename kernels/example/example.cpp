// A training step of two layers and a pool. `example cpu` runs it on the CPU. To use tuned kernels:
//   latticebench tune step.json -o table.json && latticebench export table.json -o tuning_table.hpp
#include <cmath>
#include <cstdio>
#include <latticebench/tuning.hpp>
#include <numeric>
#include <random>

#include "memory.hpp"
#if __has_include("tuning_table.hpp")
#include "tuning_table.hpp"
#define CHOOSE(layer, sites) choose(latticebench_tuning::kEntries, layer, sites)
#else
#define CHOOSE(layer, sites) Choice()
#endif

namespace {

using namespace latticebench;

class Step {
 public:
  explicit Step(DeviceKind device)
      : device_(device), maps_([=](size_t bytes) { return allocate(device, bytes); }, nullptr) {}

  Array array(size_t bytes) { return {memory_.emplace_back(allocate(device_, bytes)).get(), bytes}; }

  Array random_floats(size_t count) {
    const Array values = array(count * sizeof(float));
    for (size_t i = 0; i < count; ++i) values.as<float>()[i] = std::normal_distribution(0.0F, 0.1F)(random_);
    return values;
  }

  // Runs one pass, and returns its one result. All passes share the cloud's maps.
  Array run(Layer layer, Pass pass, const Sites& sites, Arrays arrays) {
    layer.pass = pass;
    const Choice tuned = CHOOSE(layer, sites);
    const Conv conv(layer, sites, tuned);
    std::printf("%s %s: %s %s, from the %s\n", name_of(layer.op).c_str(), name_of(pass).c_str(),
                conv.choice().variant.c_str(), conv.choice().config.c_str(),
                tuned.variant.empty() ? "rule" : "table");
    const Role result = pass == Pass::forward ? Role::output
                        : pass == Pass::dgrad ? Role::grad_features
                                              : Role::grad_weights;
    arrays[result] = array(
        shape_of(result, layer, sites.input.count, sites.output.count, 0).value_or(ArrayShape()).bytes());
    arrays.packed = array(conv.packed_bytes());
    arrays.workspace = array(conv.workspace_bytes());
    conv.pack(arrays, nullptr);
    conv.run(conv.build_map(maps_), arrays, nullptr);
    return arrays[result];
  }

 private:
  DeviceKind device_;
  Maps maps_;
  std::vector<std::shared_ptr<void>> memory_;
  std::mt19937 random_;
};

double dot(Array a, Array b) {
  return std::inner_product(a.as<float>(), a.as<float>() + a.bytes / sizeof(float), b.as<float>(), 0.0);
}

bool train(DeviceKind device) {
  constexpr int kEdge = 16, kCount = kEdge * kEdge * kEdge;
  Step step(device);
  int4* cells = step.array(kCount * sizeof(int4)).as<int4>();
  for (int i = 0; i < kCount; ++i) cells[i] = {0, i / kEdge / kEdge, i / kEdge % kEdge, i % kEdge};
  Layer first{16, 32, Dtype::tf32}, pool{32, 32, Dtype::tf32}, second{32, 16, Dtype::tf32};
  first.relu = true;
  pool.op = Op::avg_pool;
  pool.window.kernel = pool.window.stride = {2, 2, 2};
  Arrays of_first, of_pool, of_second;
  of_first.features = step.random_floats(kCount * 16);
  of_first.weights = step.random_floats(27 * 16 * 32);
  of_second.weights = step.random_floats(27 * 32 * 16);

  const Rows fine{cells, kCount, device};
  int4* pooled = step.array(kCount * sizeof(int4)).as<int4>();
  const Rows coarse{
      pooled,
      find_output_rows(pool, fine, pooled, kCount, step.array(output_rows_scratch_bytes(kCount)), nullptr),
      device};
  const Sites on_fine{fine, fine, 24}, down{fine, coarse}, on_coarse{coarse, coarse, 21};

  of_pool.features = of_first.saved_output = step.run(first, Pass::forward, on_fine, of_first);
  of_second.features = step.run(pool, Pass::forward, down, of_pool);
  // With half the output's squares as the loss, the output is its own gradient.
  const Array output = of_second.grad_output = step.run(second, Pass::forward, on_coarse, of_second);
  const Array second_gradient = step.run(second, Pass::wgrad, on_coarse, of_second);
  of_pool.grad_output = step.run(second, Pass::dgrad, on_coarse, of_second);
  of_first.grad_output = step.run(pool, Pass::dgrad, down, of_pool);
  const Array first_gradient = step.run(first, Pass::wgrad, on_fine, of_first);
  finish(device);

  // The output grows in proportion to either layer's weights, so they, times their gradient, are twice the
  // loss.
  const double squares = dot(output, output);
  bool agrees = squares > 0;
  for (const double product :
       {dot(of_first.weights, first_gradient), dot(of_second.weights, second_gradient)}) {
    std::printf("%.6g against %.6g\n", product, squares);
    agrees &= std::abs(product / squares - 1) < 1e-3;
  }
  return agrees;
}

}  // namespace

int main(int count, char** arguments) try {
  return train(count > 1 ? from_name<DeviceKind>(arguments[1]).value_or(kDefaultDevice) : kDefaultDevice) ? 0
                                                                                                          : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
