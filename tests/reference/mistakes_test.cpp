#include <cmath>

#include "core/text.hpp"
#include "reference/check.hpp"
#include "reference/dense.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using reference::Fill;

enum class Fault { mirror, swap, transpose, input_tail, output_tail, bias, noise };

// A layer whose outputs are computed with one fault. Its weights are seen as [taps, in, out / groups].
class FaultyLayer {
 public:
  FaultyLayer(const RandomCase& one, Fill fill, int seed)
      : layer_(one.layer),
        posed_(one.posed()),
        fill_(fill),
        inputs_(reference::make_fill(posed_, fill, {}, seed)),
        depth_(layer_.channels_in / layer_.groups),
        width_(layer_.channels_out / layer_.groups),
        random_(seed) {}

  // The mismatch, and the words that would name the fault.
  std::pair<std::string, std::string> outcome(Fault fault) {
    const bool wgrad = layer_.pass == Pass::wgrad;
    const auto answer = reference::solve(posed_, inputs_, fill_);
    Operands altered = wgrad ? reference::rounded_outputs(*answer) : inputs_;
    const std::string words = alter(fault, altered[wgrad ? Role::grad_weights : Role::weights],
                                    altered[wgrad ? Role::grad_bias : Role::bias]);
    const Operands outputs =
        wgrad ? altered : reference::rounded_outputs(*reference::solve(posed_, altered, fill_));
    return {reference::judge(*answer, outputs, {}).mismatch.value_or("none"), words};
  }

 private:
  template <class Formula>
  static void rewrite(Tensor& tensor, Formula formula) {
    const std::vector<double> old = tensor.values();
    std::vector<double> values(old.size());
    for (int i = 0; i < std::ssize(old); ++i) values[i] = formula(old, i);
    tensor = Tensor::from_values(tensor.element(), tensor.shape(), values);
  }

  int stop_before(int channels) {
    return channels - static_cast<int>(random_.integer(1, std::min(3, channels - 1)));
  }

  std::string alter(Fault fault, Tensor& weights, Tensor& bias) {
    const Window& window = layer_.window;
    const int tap_size = layer_.channels_in * width_;
    using Values = const std::vector<double>&;
    if (fault == Fault::mirror) {
      rewrite(weights, [&](Values w, int i) {
        return w[(window.taps() - 1 - i / tap_size) * tap_size + i % tap_size];
      });
      return "the taps are mirrored";
    }
    if (fault == Fault::swap) {
      std::array axes{0, 1, 2};
      for (int64_t steps = random_.integer(1, 5); steps > 0; --steps) std::ranges::next_permutation(axes);
      rewrite(weights, [&](Values w, int i) {
        const Axes at = window.tap_position(i / tap_size);
        const int tap =
            (at[axes[0]] * window.kernel[axes[1]] + at[axes[1]]) * window.kernel[axes[2]] + at[axes[2]];
        return w[tap * tap_size + i % tap_size];
      });
      return "axes are swapped";
    }
    if (fault == Fault::transpose) {
      rewrite(weights, [&](Values w, int i) {
        return w[i - i % (depth_ * width_) + i % width_ * depth_ + i / width_ % depth_];
      });
      return "the weights are transposed";
    }
    if (fault == Fault::input_tail) {
      const int stop = stop_before(depth_);
      rewrite(weights, [&](Values w, int i) { return i / width_ % depth_ < stop ? w[i] : 0; });
      return "the input channel tail is dropped";
    }
    if (fault == Fault::output_tail) {
      const int stop = stop_before(width_);
      rewrite(weights, [&](Values w, int i) { return i % width_ < stop ? w[i] : 0; });
      return "the output channel tail is dropped";
    }
    if (fault == Fault::bias) {
      rewrite(bias, [](Values b, int i) { return 2 * b[i]; });
      return "the bias is doubled";
    }
    rewrite(weights, [](Values w, int i) { return i % 3 == 0 ? -w[i] : w[i]; });
    return "nothing";
  }

  Layer layer_;
  reference::Posed posed_;
  Fill fill_;
  Operands inputs_;
  int depth_, width_;
  Random random_;
};

RandomCase layer_for(Random& random, Pass pass) {
  const auto between = [&](int low, int high) { return static_cast<int>(random.integer(low, high)); };
  const int groups = between(1, 2);
  const int depth = between(2, 20);
  RandomCase one = plain_convolution(groups * depth, groups * (between(0, 1) == 0 ? depth : between(2, 20)),
                                     Dtype{between(0, 3)}, pass);
  one.layer.groups = groups;
  one.layer.bias = true;
  if (between(0, 3) == 0) one.layer.relu = true;
  if (between(0, 1) == 0) one.layer.window = {.kernel = {3, 5, 3}, .padding = {1, 2, 1}};
  return one;
}

}  // namespace

TEST_CASE("each usual mistake is named, in each pass") {
  for (int seed = 0; seed < 144; ++seed) {
    Random random(seed);
    const RandomCase one = layer_for(random, Pass{seed / 6 % 3});
    INFO(text("seed {}: {}", seed, one.text()));
    if (Fault{seed % 6} == Fault::bias && one.layer.pass == Pass::dgrad) continue;
    const auto [mismatch, words] = FaultyLayer(one, Fill{seed / 18 % 3}, seed).outcome(Fault{seed % 6});
    INFO(mismatch);
    CHECK(contains(mismatch, words));
  }
}

TEST_CASE("no mistake is named wrongly, even in layers so small that several give a row") {
  int named = 0;
  for (int seed = 0; seed < 630; ++seed) {
    Random random(seed);
    RandomCase one = layer_for(random, Pass{seed / 7 % 3});
    one.layer.channels_in = one.layer.channels_out =
        one.layer.groups * static_cast<int>(random.integer(2, 4));
    one.sites.input = random_rows(random, 1, random.real(0.2, 0.6));
    INFO(text("seed {}: {}", seed, one.text()));
    if (Fault{seed % 7} == Fault::bias && one.layer.pass == Pass::dgrad) continue;
    const auto [mismatch, words] = FaultyLayer(one, Fill{seed / 21 % 3}, seed).outcome(Fault{seed % 7});
    INFO(mismatch);
    CHECK((!contains(mismatch, "as if") || contains(mismatch, words)));
    named += contains(mismatch, words) ? 1 : 0;
  }
  CHECK(named > 400);
}

TEST_CASE("a lost edge is never taken for another mistake") {
  for (int seed = 0; seed < 150; ++seed) {
    Random random(seed);
    RandomCase one = plain_convolution(1 + seed % 4, 1 + seed % 5, Dtype::fp32, Pass::forward, 1);
    one.layer.bias = seed % 2 == 0;
    const reference::Posed posed = one.posed();
    const Operands inputs = reference::make_fill(posed, Fill{seed % 3}, {}, seed);
    DenseMap map = dense_map(one.layer, one.sites);
    const auto lost = map.edges.begin() + random.integer(0, std::ssize(map.edges) - 1);
    const std::string words = text("with row {} is missing", lost->input);
    map.edges.erase(lost);
    const Tensor output = Tensor::from_values(Element::f32, outputs_of(posed.problem).front().shape,
                                              dense_forward(one.layer, map, arrays_of(inputs)));
    const std::string mismatch =
        reference::judge(*reference::solve(posed, inputs, Fill{seed % 3}), Role::output, output, {})
            .mismatch.value_or("none");
    INFO(text("seed {}: {}", seed, mismatch));
    CHECK((!contains(mismatch, "as if") || contains(mismatch, words)));
  }
}

TEST_CASE("output channels that were never written are a dropped tail, in a pool too") {
  const RandomCase one{{.channels_in = 11,
                        .channels_out = 11,
                        .dtype = Dtype::fp32,
                        .window = kPointWindow,
                        .op = Op::global_max_pool},
                       {bar_of_rows(9)}};
  const reference::Posed posed = one.posed();
  const auto answer = reference::solve(posed, reference::make_fill(posed, Fill::exact, {}, 1), Fill::exact);
  Operands outputs = reference::rounded_outputs(*answer);
  std::fill_n(outputs.at(Role::output).as<float>() + 8, 3, std::nanf(""));
  CHECK(contains(reference::judge(*answer, outputs, {}).mismatch.value_or(""),
                 "the output channel tail is dropped, from channel 8 on"));
}

}  // namespace lb::test
