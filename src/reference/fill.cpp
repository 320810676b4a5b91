#include <cmath>

#include "core/random.hpp"
#include "reference/answer.hpp"
#include "reference/parallel.hpp"
#include "reference/recipe.hpp"

namespace lb::reference {
namespace {

// Bell-shaped, with mean 0 and variance 1: the sum of four uniform numbers.
double bell(uint64_t bits) {
  const uint64_t halves = (bits & 0x0000FFFF0000FFFF) + (bits >> 16 & 0x0000FFFF0000FFFF);
  const auto sum = static_cast<int32_t>(halves + (halves >> 32));
  return (sum - 2 * 65535) * (1.7320508075688772 / 65536);
}

// Of either sign and from 0.5 to 1.5 in size. No term of a short sum is then negligible, and none so small
// that a tensor core could align it to the exponent of a product with zero.
double sizeable(uint64_t bits) { return ((bits & 1) == 0 ? 1 : -1) * (0.5 + unit_real(bits)); }

// An odd number from -amplitude to amplitude, which is one less than a power of two. Reads the low bits.
double odd_integer(uint64_t bits, int amplitude) {
  return 2 * static_cast<int>(bits & amplitude) - amplitude;
}

class Filler {
 public:
  Filler(const Posed& posed, Fill fill, const Numerics& numerics, uint64_t seed)
      : posed_(posed),
        layer_(posed.problem.layer),
        exact_(fill == Fill::exact),
        sparse_(fill == Fill::sparse),
        recipe_(exact_ ? exact_recipe(posed, numerics) : Recipe{}),
        seed_(seed) {}

  // `earlier` holds the operands that inputs_of lists before this one.
  Tensor make(const OperandSpec& operand, const Operands& earlier) const {
    switch (operand.role) {
      case Role::weights:
        return layer_.weights == Quantisation::none ? weights(operand) : codes(operand);
      case Role::scales:
        return tabulate(operand.element, operand.shape, [&](int64_t pair) { return scale(pair); });
      case Role::offsets:
        return tabulate(operand.element, operand.shape,
                        [&](int64_t pair) { return -scale(pair) * zero_code(pair); });
      case Role::saved_output:
        return layer_.takes_maxima() ? forward_maxima(operand, earlier) : rectified(operand);
      case Role::bias:
        return values(operand, kLargestBias, 1);
      case Role::channel_scale:
        return tabulate(operand.element, operand.shape,
                        [&](int64_t channel) { return channel_scale(channel); });
      case Role::channel_shift:
        return after_scale(values(operand, kLargestShift, 1));
      case Role::residual:
        return after_scale(values(operand, kLargestResidual, 1));
      default:
        if (sparse_ && operand.role == summed_rows(layer_)) return mostly_zeros(operand);
        if (operand.role == Role::features && layer_.pass == Pass::wgrad)
          return values(operand, recipe_.factor_amplitude, 1);
        return values(operand, recipe_.row_amplitude, recipe_.row_density);
    }
  }

 private:
  uint64_t stream(Role role) const { return random_bits(seed_, static_cast<uint64_t>(role)); }

  Tensor values(const OperandSpec& operand, int amplitude, double density) const {
    const uint64_t seed = stream(operand.role);
    if (sparse_)
      return tabulate(operand.element, operand.shape,
                      [=](int64_t i) { return sizeable(random_bits(seed, i)); });
    if (!exact_)
      return tabulate(operand.element, operand.shape, [=](int64_t i) { return bell(random_bits(seed, i)); });
    return tabulate(operand.element, operand.shape, [=](int64_t i) {
      const uint64_t bits = random_bits(seed, i);
      return unit_real(bits) < density ? odd_integer(bits, amplitude) : 0;
    });
  }

  // Never 0, which would hide a channel's sums, and of the other sign than its neighbour's. On the exact fill
  // it is never 1 either, which would hide the order of the steps.
  double channel_scale(int64_t channel) const {
    constexpr std::array kPowers{2.0, 0.5, 0.25, 0.125};
    const uint64_t seed = stream(Role::channel_scale);
    const uint64_t bits = random_bits(seed, channel);
    const double size = exact_ ? kPowers[bits % kPowers.size()] : 0.5 + unit_real(bits);
    return (random_bits(mix_bits(seed), channel / 2) + channel) % 2 == 0 ? size : -size;
  }

  Tensor after_scale(Tensor terms) const {
    if (!exact_ || !layer_.scale_shift) return terms;
    return tabulate(
        terms.element(), terms.shape(),
        [&](int64_t i, double term) { return term * channel_scale(i % layer_.channels_out); }, terms);
  }

  Tensor mostly_zeros(const OperandSpec& operand) const {
    const Scattering scattering = sparse_recipe(posed_);
    const auto threshold = static_cast<uint64_t>(scattering.density * 0x1p53);
    const uint64_t places = stream(operand.role);
    const uint64_t values = mix_bits(places);
    const int64_t width = operand.shape[1];
    const size_t row_bytes = width * size_of(operand.element);
    Tensor tensor(operand.element, operand.shape);
    for_chunks(operand.shape[0], rows_per_chunk(width), [&](int64_t first, int64_t last) {
      std::fill(tensor.data() + first * row_bytes, tensor.data() + last * row_bytes, std::byte{0});
      for (int64_t row = first; row < last; ++row) {
        const int64_t run_start = row / scattering.run * width;
        for (int64_t c = 0; c < width; ++c) {
          if (random_bits(places, run_start + c) >> 11 >= threshold) continue;
          const double value = scattering.size * sizeable(random_bits(values, row * width + c));
          tensor.write(row * width + c, {&value, 1});
        }
      }
    });
    return tensor;
  }

  Tensor rectified(const OperandSpec& operand) const {
    const uint64_t seed = stream(operand.role);
    return tabulate(operand.element, operand.shape,
                    [=](int64_t i) { return std::max(0.0, bell(random_bits(seed, i)) + 0.5); });
  }

  Tensor forward_maxima(const OperandSpec& operand, const Operands& earlier) const {
    Layer forward = layer_;
    forward.pass = Pass::forward;
    return converted(
        solve_pool({forward, *posed_.edges, nullptr, earlier, Fill::real}).at(Role::output).value,
        operand.element);
  }

  // Gives outputs of order 1. e4m3 has too few small numbers to go far in that.
  double weight_deviation() const {
    const Problem& problem = posed_.problem;
    const int64_t rows = layer_.pass == Pass::dgrad ? problem.rows_in() : problem.rows_out();
    const int64_t edges = std::max<int64_t>(1, problem.edges / std::max<int64_t>(1, rows));
    const double deviation = 1 / std::sqrt(static_cast<double>(edges * summed_channels(layer_)));
    return layer_.dtype == Dtype::fp8 ? std::max(deviation, 0.125) : deviation;
  }

  // The kept channels move on from one sum to the next, so that every channel counts somewhere.
  double integer_weight(int64_t index) const {
    const uint64_t bits = random_bits(stream(Role::weights), index);
    if (layer_.pass == Pass::wgrad) return odd_integer(bits, 3);
    const int64_t depth = layer_.channels_in / layer_.groups;
    const int64_t width = layer_.channels_out / layer_.groups;
    int64_t summed = index / width % depth;
    int64_t sum = index % width;
    if (layer_.pass == Pass::dgrad) std::swap(summed, sum);
    const int64_t kept = recipe_.kept_weights;
    const int64_t rank = (summed + sum * (kept | 1) + index / (depth * width)) % summed_channels(layer_);
    if (rank >= kept) return 0;
    return rank == 0 && kept % 2 == 0 ? 2 * odd_integer(bits, 1)
                                      : odd_integer(bits, recipe_.factor_amplitude);
  }

  // A weight gradient reads the weights only for the norm and the forward sum, which a few of them keep
  // short.
  bool is_in_short_norm(int64_t index) const {
    constexpr uint64_t kKept = 4;
    // Past the inputs' streams. It is fixed, so that a new role changes no seed's fill.
    constexpr int64_t kFirstStream = 15;
    static_assert(kFirstStream >= static_cast<int64_t>(Role::output));
    const int64_t depth = layer_.channels_in / layer_.groups;
    const int64_t width = layer_.channels_out / layer_.groups;
    const int64_t column = index / (depth * width) * width + index % width;
    return (random_bits(seed_, kFirstStream + column) % depth + index / width) % depth < kKept;
  }

  Tensor weights(const OperandSpec& operand) const {
    if (exact_) return tabulate(operand.element, operand.shape, [&](int64_t i) { return integer_weight(i); });
    const uint64_t seed = stream(Role::weights);
    const double deviation = weight_deviation();
    if (sparse_) {
      return tabulate(operand.element, operand.shape, [&](int64_t i) {
        return layer_.pass != Pass::wgrad || is_in_short_norm(i) ? deviation * sizeable(random_bits(seed, i))
                                                                 : 0;
      });
    }
    return tabulate(operand.element, operand.shape,
                    [=](int64_t i) { return deviation * bell(random_bits(seed, i)); });
  }

  // Codes run from -half to half - 1.
  int half_range() const { return layer_.weights == Quantisation::i8 ? 128 : 8; }

  double scale(int64_t pair) const {
    const double draw = unit_real(random_bits(stream(Role::scales), pair));
    if (exact_) return draw < 0.5 ? 0.5 : 1;
    return (1 + draw) * weight_deviation() / half_range();
  }

  // The code that stands for 0. The exact fill's weights lie within 3 of 0, so moving it uses every code.
  double zero_code(int64_t pair) const {
    const double draw = unit_real(random_bits(stream(Role::offsets), pair));
    if (!exact_) return (draw - 0.5) * half_range() / 4 - 0.5;
    const double room = half_range() - 3 / scale(pair);
    return std::floor(draw * 2 * room) - room;
  }

  Tensor codes(const OperandSpec& operand) const {
    const int64_t width = layer_.channels_out;
    const int64_t scale_groups = chunk_count(layer_.channels_in, layer_.weight_group);
    return tabulate(operand.element, operand.shape, [&](int64_t i) {
      if (!exact_)
        return std::floor((2 * unit_real(random_bits(stream(Role::weights), i)) - 1) * half_range());
      const int64_t tap = i / width / layer_.channels_in;
      const int64_t pair =
          (tap * scale_groups + i / width % layer_.channels_in / layer_.weight_group) * width + i % width;
      return zero_code(pair) + integer_weight(i) / scale(pair);
    });
  }

  const Posed& posed_;
  const Layer& layer_;
  bool exact_, sparse_;
  Recipe recipe_;
  uint64_t seed_;
};

}  // namespace

Operands make_fill(const Posed& posed, Fill fill, const Numerics& numerics, uint64_t seed) {
  const Filler filler(posed, fill, numerics, seed);
  Operands operands;
  for (const OperandSpec& operand : inputs_of(posed.problem)) {
    Tensor tensor = filler.make(operand, operands);
    operands[operand.role] = std::move(tensor);
  }
  return operands;
}

}  // namespace lb::reference
