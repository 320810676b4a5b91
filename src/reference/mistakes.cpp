#include <algorithm>
#include <numeric>
#include <set>

#include "core/text.hpp"
#include "reference/parallel.hpp"
#include "reference/recipe.hpp"
#include "reference/rerun.hpp"

namespace lb::reference {
namespace {

// A row with m edges has 2m suppositions of m edges each.
constexpr size_t kMostEdgesToExplain = 125;
constexpr int64_t kSampledRows = 32;
constexpr const char* kMirrored = "the taps are mirrored";
constexpr const char* kTransposed = "the weights are transposed";

using Permutation = std::vector<int32_t>;

Permutation inverse(const Permutation& permutation) {
  Permutation result(permutation.size());
  for (int32_t i = 0; i < std::ssize(permutation); ++i) result[permutation[i]] = i;
  return result;
}

// Each wrong numbering of the taps once: mirrored first, and then by the axes in another order.
std::vector<std::pair<Mistake, Permutation>> wrong_tap_orders(const Window& window) {
  Permutation taps(window.taps());
  std::iota(taps.begin(), taps.end(), 0);
  std::set<Permutation> seen{taps};
  std::vector<std::pair<Mistake, Permutation>> orders;
  const auto add = [&](const Mistake& mistake, const Permutation& order) {
    if (seen.insert(order).second) orders.emplace_back(mistake, order);
  };
  add({kMirrored}, {taps.rbegin(), taps.rend()});
  for (std::array axes{0, 1, 2}; std::ranges::next_permutation(axes).found;) {
    for (int tap = 0; tap < window.taps(); ++tap) {
      taps[tap] = 0;
      for (const int axis : axes)
        taps[tap] = taps[tap] * window.kernel[axis] + window.tap_position(tap)[axis];
    }
    add({"the kernel's axes are swapped"}, taps);
    add({"the kernel's axes are swapped"}, inverse(taps));
  }
  return orders;
}

// For each element of a tap's weights, the one that is taken for it if [in, out] and [out, in] are confused.
// The two ways of confusing them differ unless the matrices are square.
std::vector<Permutation> transpositions(const Layer& layer) {
  const int depth = layer.channels_in / layer.groups;
  const int width = layer.channels_out / layer.groups;
  if (!layer.is_conv() || depth == 1 || width == 1) return {};
  Permutation read(static_cast<size_t>(layer.channels_in) * width);
  for (int i = 0; i < std::ssize(read); ++i) {
    const int within = i % (depth * width);
    read[i] = i - within + within % width * depth + within / width;
  }
  if (depth == width) return {read};
  return {read, inverse(read)};
}

// Where a loop over `depth` channels stops short: after whole tiles, after one tile, or just before the end.
std::set<int64_t> early_stops(int64_t depth) {
  std::set<int64_t> stops;
  for (int64_t tile = 1; tile < depth; tile *= 2) stops.insert({tile, (depth - 1) / tile * tile});
  for (int64_t stop = std::max<int64_t>(1, depth - 8); stop < depth; ++stop) stops.insert(stop);
  return stops;
}

Mistake dropped_tail(const char* side, int64_t first, bool in_groups) {
  return {text("the {} channel tail is dropped", side),
          text(", from channel {}{} on", first, in_groups ? " of each group" : "")};
}

class Explainer {
 public:
  Explainer(const Answer& answer, const Mismatch& mismatch)
      : answer_(answer),
        layer_(answer.posed.problem.layer),
        mismatch_(mismatch),
        expected_(answer.outputs.at(mismatch.role)) {
    const int64_t count = mismatch.actual.shape()[0];
    rows_.push_back(mismatch.index / (mismatch.actual.size() / count));
    const int64_t samples = std::min(count, kSampledRows);
    for (int64_t sample = 0; sample < samples; ++sample) {
      if (sample * count / samples != rows_.front()) rows_.push_back(sample * count / samples);
    }
  }

  // A mistake is named only if no other explains as much.
  std::optional<std::string> explanation() const {
    const std::vector<Mistake> everywhere = mistakes_of_all_rows();
    const std::vector<Mistake> in_row = mistakes_of_first_row();
    if (everywhere.empty()) {
      if (in_row.size() != 1) return std::nullopt;
      return "the row is as if " + in_row.front().kind;
    }
    const Mistake& first = everywhere.front();
    const auto is_alike = [&](const Mistake& other) { return other.kind == first.kind; };
    const auto is_wrong = [&](int64_t row) { return !expected_row(row).allows(actual_row(row)); };
    if (!std::ranges::all_of(everywhere, is_alike)) return std::nullopt;
    if (!std::ranges::all_of(in_row, is_alike) && std::ranges::count_if(rows_, is_wrong) == 1)
      return std::nullopt;
    return "it is as if " + first.kind + (everywhere.size() == 1 ? first.detail : "");
  }

 private:
  ExpectedRow expected_row(int64_t row) const { return {expected_, row, mismatch_}; }
  std::vector<double> actual_row(int64_t row) const { return row_of(mismatch_.actual, row); }

  std::vector<Mistake> mistakes_of_first_row() const {
    if (!can_rerun(layer_, mismatch_.role)) return {};
    const std::span<const Link> links = links_of_row(answer_, rows_.front());
    if (links.size() > kMostEdgesToExplain) return {};
    const auto mirror = [&](std::vector<Link>& seen) {
      for (Link& link : seen) link.tap = layer_.window.taps() - 1 - link.tap;
    };
    std::vector<Supposition> all{{{kMirrored}, mirror}};
    for (int64_t i = 0; i < std::ssize(links); ++i) {
      const std::string edge =
          text("the edge of {} with row {}", tap_text(layer_.window, links[i].tap), links[i].row);
      all.push_back({{edge + " is missing"}, [i](std::vector<Link>& seen) { seen.erase(seen.begin() + i); }});
      all.push_back({{edge + " counts twice"}, [i](std::vector<Link>& seen) { seen.push_back(seen[i]); }});
    }
    std::vector<Mistake> found;
    for (const Supposition& fitting :
         those_that_give({rows_.data(), 1}, all, answer_.inputs, answer_, mismatch_))
      found.push_back(fitting.mistake);
    return found;
  }

  std::vector<Mistake> mistakes_of_all_rows() const {
    std::vector<Mistake> found;
    if (can_rerun(layer_, mismatch_.role)) {
      add_misreadings(found);
      add_epilogue_mistakes(found);
    }
    if (mismatch_.role == Role::grad_weights) {
      add_misplaced_gradients(found);
      const int width = layer_.channels_out / layer_.groups;
      add_blank_tail(
          "input", layer_.channels_in, [&](int64_t column) { return column / width; }, found);
      const int64_t block = int64_t{width} * (layer_.channels_in / layer_.groups);
      const auto output_channel = [&](int64_t column) { return column / block * width + column % width; };
      // A depthwise layer's two sides are the same channels.
      if (!layer_.is_depthwise()) add_blank_tail("output", layer_.channels_out, output_channel, found);
    } else if (mismatch_.role == Role::grad_bias) {
      const auto is_doubled = [&](int64_t row) {
        return expected_row(row).allows(0, actual_row(row)[0] / 2);
      };
      if (std::ranges::all_of(rows_, is_doubled)) found.push_back({"the bias is doubled"});
    } else {
      add_blank_tail(layer_.is_backward() ? "input" : "output", mismatch_.actual.shape()[1], std::identity(),
                     found);
    }
    return found;
  }

  void add_fitting(std::vector<Supposition> left, const Operands& inputs, std::vector<Mistake>& found,
                   ResidualOrder order = ResidualOrder::before_relu) const {
    left = those_that_give({rows_.data(), 1}, std::move(left), inputs, answer_, mismatch_, order);
    for (const Supposition& fitting :
         those_that_give(rows_, std::move(left), inputs, answer_, mismatch_, order))
      found.push_back(fitting.mistake);
  }

  // With `change(index, value)` in place of each value of an input, if the layer has it.
  template <class Change>
  void add_if_changed(const char* kind, Role role, Change change, std::vector<Mistake>& found) const {
    if (!answer_.inputs.contains(role)) return;
    Operands inputs = answer_.inputs;
    const Tensor& given = answer_.inputs.at(role);
    inputs[role] =
        tabulate(role == Role::bias ? Element::f64 : given.element(), given.shape(), change, given);
    add_fitting({{{kind}}}, inputs, found);
  }

  void add_misreadings(std::vector<Mistake>& found) const {
    std::vector<Supposition> all;
    for (const auto& order : wrong_tap_orders(layer_.window)) {
      all.push_back({order.first, [taps = order.second](std::vector<Link>& seen) {
                       for (Link& link : seen) link.tap = taps[link.tap];
                     }});
    }
    for (const int64_t stop : early_stops(summed_channels(layer_)))
      all.push_back(
          {dropped_tail(layer_.is_backward() ? "output" : "input", stop, layer_.groups > 1), {}, stop});
    add_fitting(all, answer_.inputs, found);

    for (const Permutation& taken : transpositions(layer_)) {
      const Tensor& weights = answer_.inputs.at(Role::weights);
      const int64_t size = std::ssize(taken);
      const auto misread = [&](int64_t i, double) { return weights.at(i - i % size + taken[i % size]); };
      add_if_changed(kTransposed, Role::weights, misread, found);
    }
  }

  void add_epilogue_mistakes(std::vector<Mistake>& found) const {
    const auto twice = [](int64_t, double value) { return 2 * value; };
    const auto zero = [](int64_t, double) { return 0.0; };
    const auto one = [](int64_t, double) { return 1.0; };
    add_if_changed("the bias is doubled", Role::bias, twice, found);
    add_if_changed("the bias is missing", Role::bias, zero, found);
    add_if_changed("the scale is missing", Role::channel_scale, one, found);
    add_if_changed("the shift is missing", Role::channel_shift, zero, found);
    add_if_changed("the residual is doubled", Role::residual, twice, found);
    add_if_changed("the residual is missing", Role::residual, zero, found);
    if (layer_.scale_shift) {
      const Tensor& scale = answer_.inputs.at(Role::channel_scale);
      const auto unscaled = [&](int64_t channel, double bias) { return bias / scale.at(channel); };
      add_if_changed("the scale comes before the bias", Role::bias, unscaled, found);
    }
    if (layer_.residual && layer_.relu)
      add_fitting({{{"the residual comes after the ReLU"}}}, answer_.inputs, found,
                  ResidualOrder::after_relu);
  }

  // A weight gradient's rows are its taps.
  void add_misplaced_gradients(std::vector<Mistake>& found) const {
    for (const auto& order : wrong_tap_orders(layer_.window)) {
      const auto fits = [&](int64_t tap) { return expected_row(order.second[tap]).allows(actual_row(tap)); };
      if (std::ranges::all_of(rows_, fits)) found.push_back(order.first);
    }
    for (const Permutation& taken : transpositions(layer_)) {
      const auto fits = [&](int64_t tap) {
        const std::vector<double> stored = actual_row(tap);
        std::vector<double> values(stored.size());
        std::ranges::transform(taken, values.begin(), [&](int32_t place) { return stored[place]; });
        return expected_row(tap).allows(values);
      };
      if (std::ranges::all_of(rows_, fits)) found.push_back({kTransposed});
    }
  }

  // Unwritten, cleared, or given the epilogue of an empty sum.
  bool is_blank(int64_t row, int64_t column, double value) const {
    const auto input = [&](Role role, int64_t index, double otherwise) {
      return answer_.inputs.contains(role) ? answer_.inputs.at(role).at(index) : otherwise;
    };
    const double of_empty_sum = input(Role::bias, column, 0) * input(Role::channel_scale, column, 1) +
                                input(Role::channel_shift, column, 0) +
                                input(Role::residual, row * layer_.channels_out + column, 0);
    return std::isnan(value) || value == 0 || value == round_to(mismatch_.actual.element(), of_empty_sum);
  }

  // Looks for a tail of all the channels, and for one in each group.
  template <class ChannelOf>
  void add_blank_tail(const char* side, int64_t channels, ChannelOf channel_of,
                      std::vector<Mistake>& found) const {
    std::vector<char> wrong(channels);
    std::vector<char> computed(channels);
    for (const int64_t row : rows_) {
      const ExpectedRow expected = expected_row(row);
      const std::vector<double> values = actual_row(row);
      for (int64_t column = 0; column < std::ssize(values); ++column) {
        if (!expected.allows(column, values[column])) wrong[channel_of(column)] = 1;
        if (!is_blank(row, column, values[column])) computed[channel_of(column)] = 1;
      }
    }
    for (const int64_t run : std::set{channels, channels / layer_.groups}) {
      int64_t first_wrong = run;
      int64_t last_computed = -1;
      for (int64_t channel = 0; channel < channels; ++channel) {
        if (wrong[channel] != 0) first_wrong = std::min(first_wrong, channel % run);
        if (computed[channel] != 0) last_computed = std::max(last_computed, channel % run);
      }
      if (last_computed >= 0 && last_computed < first_wrong && first_wrong < run)
        found.push_back(dropped_tail(side, first_wrong, run < channels));
    }
  }

  const Answer& answer_;
  const Layer& layer_;
  const Mismatch& mismatch_;
  const Expected& expected_;
  std::vector<int64_t> rows_;  // the first wrong one, and then a sample of all
};

}  // namespace

std::optional<std::string> explain(const Answer& answer, const Mismatch& mismatch) {
  if (answer.posed.problem.layer.op == Op::map) return std::nullopt;
  return Explainer(answer, mismatch).explanation();
}

}  // namespace lb::reference
