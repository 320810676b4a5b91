#include "kernels/conv/wgrad/wgrad.hpp"

#include <algorithm>
#include <deque>

#include "core/layer.hpp"
#include "core/random.hpp"
#include "core/tensor.hpp"
#include "device/buffer.hpp"
#include "support/catch.hpp"
#include "support/gpu.hpp"

// Sweeps reach several bands only with clouds of hundreds of megabytes, so these tests set them by hand.
namespace lb::wgrad_test {
namespace {

using namespace latticebench::kernels;
using latticebench::Arena;
using latticebench::ceil_div;

constexpr int kTaps = 37;
constexpr int kRows = 1500;

// Taps from empty to full, some of them confined to the first rows.
struct HostLists {
  std::vector<int2> pairs;
  std::vector<int32_t> starts{0};

  explicit HostLists(Random& random) {
    for (int tap = 0; tap < kTaps; ++tap) {
      const double density = std::array{0.0, 1.0, 0.002, 0.05, 0.1, 0.3, 0.02}[tap % 7];
      for (int row = 0; row < (tap % 3 == 0 ? kRows / 4 : kRows); ++row) {
        if (random.real() < density) pairs.push_back({static_cast<int>(random.integer(0, kRows - 1)), row});
      }
      starts.push_back(static_cast<int32_t>(pairs.size()));
    }
  }
};

std::vector<double> small_integers(Random& random, int channels) {
  std::vector<double> values(size_t{kRows} * channels);
  for (double& value : values) value = static_cast<double>(random.integer(-3, 3));
  return values;
}

class WgradFixture {
 public:
  WgradFixture(Device& device, uint64_t seed) : random(seed), lists(random), device_(&device) {
    edges = {{upload(lists.pairs), upload(lists.starts), kTaps, static_cast<int>(lists.pairs.size())}, kRows};
  }

  void* allocate(size_t bytes) { return buffers_.emplace_back(*device_, bytes).data(); }

  const void* upload_rows(Element element, const std::vector<double>& values) {
    const Tensor tensor = Tensor::from_values(element, {std::ssize(values)}, values);
    return upload(std::vector(tensor.data(), tensor.data() + tensor.bytes()));
  }

  template <class T>
  std::vector<T> download(const T* values, size_t count) const {
    std::vector<T> host(count);
    device_->download(host.data(), values, count * sizeof(T));
    return host;
  }

  Division divide(int bands, int band_workers) {
    Arena measure;
    lay_out_division(kTaps, bands, band_workers, measure);
    Arena arena(allocate(measure.bytes()));
    const Division division = lay_out_division(kTaps, bands, band_workers, arena);
    divide_edges(edges, division, stream());
    return division;
  }

  cudaStream_t stream() const { return static_cast<cudaStream_t>(device_->stream()); }
  bool guards_hold() const {
    return std::ranges::none_of(buffers_,
                                [](const Buffer& buffer) { return buffer.guard_damage().has_value(); });
  }

  Random random;
  HostLists lists;
  TapEdges edges;

 private:
  template <class T>
  const T* upload(const std::vector<T>& values) {
    void* memory = allocate(values.size() * sizeof(T));
    buffers_.back().upload(values.data());
    return static_cast<const T*>(memory);
  }

  Device* device_;
  std::deque<Buffer> buffers_;
};

std::vector<float> exact_gradient(const HostLists& lists, const std::vector<double>& features,
                                  const std::vector<double>& gradient) {
  const size_t ins = features.size() / kRows;
  const size_t outs = gradient.size() / kRows;
  std::vector<float> sums(kTaps * ins * outs);
  for (int tap = 0; tap < kTaps; ++tap) {
    for (int pair = lists.starts[tap]; pair < lists.starts[tap + 1]; ++pair) {
      const double* const gradient_row = &gradient[lists.pairs[pair].y * outs];
      for (size_t in = 0; in < ins; ++in) {
        const double feature = features[lists.pairs[pair].x * ins + in];
        float* const row = &sums[(tap * ins + in) * outs];
        for (size_t out = 0; out < outs; ++out) row[out] += static_cast<float>(feature * gradient_row[out]);
      }
    }
  }
  return sums;
}

}  // namespace

TEST_CASE("a division gives no worker more than it must") {
  const auto device = test::gpu_or_skip();
  if (!device) return;
  WgradFixture fixture(*device, 1);
  const std::vector<int32_t>& starts = fixture.lists.starts;
  for (const int workers : {kTaps, 50, 80}) {
    const Division division = fixture.divide(1, workers);
    int busiest = 0;
    for (const WorkerShare& share : fixture.download(division.workers, workers)) {
      if (share.pairs > 0) busiest = std::max(busiest, ceil_div(share.pairs, share.turns * kGroupRows));
    }
    int needed_for_less = 0;
    for (int tap = 0; tap < kTaps; ++tap) {
      needed_for_less += ceil_div(starts[tap + 1] - starts[tap], (busiest - 1) * kGroupRows);
    }
    CHECK(needed_for_less > workers);
  }
}

TEST_CASE("every tile gives the exact weight gradient, however the edges are divided") {
  const auto device = test::gpu_or_skip();
  if (!device) return;
  std::vector<WgradTile> tiles;
  for (const int side : {32, 64, 96, 128}) tiles.push_back({WgradEngine::portable, side, side});
  if (device->info().code_architecture == 90) {
    for (const auto& [in, out] : {std::pair(32, 32), {64, 64}, {128, 128}, {128, 256}, {256, 128}}) {
      tiles.push_back({WgradEngine::wgmma, in, out, 3});
    }
  }
  for (const auto& [channels_in, channels_out] : {std::pair(8, 264), {264, 24}, {136, 72}}) {
    WgradFixture fixture(*device, channels_in);
    const auto features = small_integers(fixture.random, channels_in);
    const auto gradient = small_integers(fixture.random, channels_out);
    const std::vector<float> expected = exact_gradient(fixture.lists, features, gradient);
    const void* device_features = fixture.upload_rows(Element::f16, features);
    const void* device_gradient = fixture.upload_rows(Element::f16, gradient);
    for (const auto& [bands, workers] : {std::pair(1, kTaps), {1, 300}, {3, kTaps}, {7, 60}}) {
      const Division division = fixture.divide(bands, workers);
      for (const WgradTile& tile : tiles) {
        CAPTURE(channels_in, channels_out, bands, workers, tile.in, tile.out, tile.stages);
        const Wgrad wgrad{Dtype::fp16, channels_in, channels_out, tile, fixture.edges};
        auto* result = static_cast<float*>(fixture.allocate(sizeof(float) * expected.size()));
        weight_gradient(wgrad, division, device_features, device_gradient, result,
                        fixture.allocate(wgrad_workspace(wgrad, division)), fixture.stream());
        const bool is_exact = fixture.download(result, expected.size()) == expected;
        CHECK(is_exact);
      }
    }
    CHECK(fixture.guards_hold());
  }
}

}  // namespace lb::wgrad_test
