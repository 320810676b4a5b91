#include "cloud/format/bin_shape.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>
#include <vector>

#include "cloud/format/matrix.hpp"

namespace lb::format {
namespace {

template <class Bits>
std::vector<Bits> sample_bits(std::string_view bytes) {
  std::vector<Bits> words;
  for (const int64_t place : sample_places(std::ssize(bytes) / static_cast<int64_t>(sizeof(Bits)), 512)) {
    std::memcpy(&words.emplace_back(), bytes.data() + place * sizeof(Bits), sizeof(Bits));
  }
  return words;
}

// Whether each row lies on the same side of the origin as the next, as the beams of one firing do.
bool follows_a_scan(const Matrix& matrix) {
  for (size_t axis = 0; axis < 2; ++axis) {
    int64_t left = 0, right = 0, crossing = 0;
    for (const int64_t row : sample_places(matrix.rows - 1, 512)) {
      const double here = matrix.at(row, axis), next = matrix.at(row + 1, axis);
      crossing += here * next < 0 ? 1 : 0;
      if (here * next > 0) ++(here < 0 ? left : right);
    }
    if (std::min(left, right) > 2 * crossing + kEnoughRows) return true;
  }
  return false;
}

// Sorts a sample of the numbers into kinds, by size and by whether they are whole.
class Kinds {
 public:
  Kinds(std::string_view bytes, NumberType type)
      : count_(std::ssize(bytes) / type.bytes), places_(sample_places(count_, 8192)) {
    std::vector<double> values, sizes;
    for (const int64_t place : places_) values.push_back(type.read(bytes.data() + place * type.bytes));
    for (const int64_t i : sample_places(std::ssize(values), 512)) {
      if (std::isfinite(values[i])) sizes.push_back(values[i]);
    }
    std::ranges::sort(sizes);
    std::array<double, kSizes - 1> limits{};
    for (size_t i = 0; i < limits.size() && !sizes.empty(); ++i)
      limits[i] = sizes[(i + 1) * sizes.size() / kSizes];
    for (const double value : values) {
      const auto size = std::ranges::count_if(limits, [&](double limit) { return value >= limit; });
      kinds_.push_back(static_cast<int>(2 * size) + (value == std::floor(value) ? 1 : 0));
    }
  }

  // The log-likelihood gained by knowing each number's column, less Akaike's price for that knowledge.
  double evidence_for(int columns, bool is_by_column = false) const {
    const std::vector<Counts> all = counts(columns, is_by_column);
    const Counts whole = counts(1)[0];
    double gain = -likelihood(whole);
    for (const Counts& column : all) gain += likelihood(column);
    const auto kinds = std::ranges::count_if(whole, [](double count) { return count > 0; });
    return gain - static_cast<double>((columns - 1) * (kinds - 1));
  }

  // From 0 to 1: how unlike the columns are that reading `few` in place of `many` would mix. Heights are left
  // out, since the beams of a scanner take turns.
  double unlikeness(int many, int few) const {
    const std::vector<Counts> all = counts(many);
    double sum = 0;
    for (int column = 0; column < few; ++column) {
      double most = 0;
      for (int other = column + few; other < many && column != 2; other += few) {
        most = std::max(most, distance(all[column], all[other]));
      }
      sum += most;
    }
    return sum / (few - 1);
  }

 private:
  static constexpr size_t kSizes = 8;
  using Counts = std::array<double, 2 * kSizes>;

  std::vector<Counts> counts(int columns, bool is_by_column = false) const {
    std::vector<Counts> all(columns);
    for (size_t i = 0; i < places_.size(); ++i) {
      ++all[is_by_column ? places_[i] * columns / count_ : places_[i] % columns][kinds_[i]];
    }
    return all;
  }
  static double total(const Counts& counts) {
    return std::max(1.0, std::reduce(counts.begin(), counts.end()));
  }
  static double likelihood(const Counts& counts) {
    double sum = 0;
    for (const double count : counts) sum += count > 0 ? count * std::log(count / total(counts)) : 0;
    return sum;
  }
  static double distance(const Counts& a, const Counts& b) {
    double sum = 0;
    for (size_t kind = 0; kind < a.size(); ++kind) sum += std::fabs(a[kind] / total(a) - b[kind] / total(b));
    return sum / 2;
  }

  int64_t count_;
  std::vector<int64_t> places_;
  std::vector<int> kinds_;
};

}  // namespace

bool holds_coordinates(std::string_view bytes, NumberType type, int columns) {
  const Matrix matrix{bytes, type, std::ssize(bytes) / type.bytes / columns, columns};
  std::vector<double> sizes;
  for (const int64_t row : sample_places(matrix.rows, 512)) {
    double size = 0;
    for (size_t axis = 0; axis < 3; ++axis) size += std::fabs(matrix.at(row, axis));
    // The origin, NaN and the largest float all stand for a missing return.
    if (size > 0 && size < std::numeric_limits<float>::max()) sizes.push_back(size);
  }
  if (sizes.empty()) return true;
  std::ranges::sort(sizes);
  const double usual = sizes[sizes.size() / 2];
  const auto wild =
      std::ranges::count_if(sizes, [&](double size) { return std::fabs(std::log2(size / usual)) > 24; });
  return usual > 1e-20 && usual < 1e15 && (std::ssize(sizes) < kEnoughRows || 5 * wild < std::ssize(sizes));
}

bool has_halves_of_doubles(std::string_view bytes) {
  // A double of few digits has an empty lower half, and in a float those are 29 bits.
  const std::vector<uint64_t> words = sample_bits<uint64_t>(bytes);
  const bool are_short = std::ranges::all_of(words, [](uint64_t word) { return word << 35 == 0; });
  const auto is_double = [](uint64_t word) {
    const double size = std::fabs(std::bit_cast<double>(word));
    return size == 0 || std::isnan(size) || (size > 1e-30 && size < 1e15);
  };
  if (bytes.size() % 8 != 0 || words.empty() || !std::ranges::all_of(words, is_double)) return false;
  if (are_short) return std::set(words.begin(), words.end()).size() >= kEnoughRows;
  const auto wild = std::ranges::count_if(words, [](uint64_t word) {
    const float size = std::fabs(std::bit_cast<float>(static_cast<uint32_t>(word)));
    return size > 1e15F || (size > 0 && size < 1e-20F);
  });
  return wild >= 3 && 50 * wild > std::ssize(words);
}

bool has_pairs_of_halves(std::string_view bytes) {
  // A float's lower 16 bits are noise, of which over a fifth would be a float16 of 512 or more.
  std::set<uint32_t> lower, upper;
  for (const uint32_t word : sample_bits<uint32_t>(bytes)) {
    lower.insert(word & 0xFFFF);
    upper.insert(word >> 16);
  }
  const auto huge = std::ranges::count_if(lower, [](uint32_t half) { return (half >> 10 & 31) >= 15 + 9; });
  // Small integers would be tiny, and coordinates far from the origin differ in few upper bits.
  const auto tiny = std::ranges::count_if(lower, [](uint32_t half) { return (half >> 10 & 31) < 15 - 6; });
  return std::min(lower.size(), upper.size()) >= 64 && 50 * huge <= std::ssize(lower) &&
         2 * tiny < std::ssize(lower);
}

ColumnCount count_columns(std::string_view bytes, NumberType type, int usual) {
  constexpr int kMostFound = 32;
  constexpr double kBeyondChance = 12, kAlike = 0.2, kUnlike = 0.6;
  const int64_t count = std::ssize(bytes) / type.bytes;
  const Kinds kinds(bytes, type);
  const double usual_evidence = std::max(kinds.evidence_for(usual), 0.0);
  int best = usual;
  double best_evidence = 1.1 * usual_evidence + kBeyondChance;
  for (int columns = 3; columns <= kMostFound; ++columns) {
    // A scanner's beams repeat too, in long multiples of the columns.
    const bool may_be_beams = columns % usual == 0 && columns > 4 * usual;
    if (count % columns != 0 || count / columns < 8 || may_be_beams) continue;
    if (const double evidence = kinds.evidence_for(columns); evidence > best_evidence) {
      best = columns;
      best_evidence = evidence;
    }
  }
  if (best_evidence < 2 * kBeyondChance && kinds.evidence_for(usual, true) > 10 * kBeyondChance) {
    return {.likeliest = usual, .may_be_by_column = true};
  }
  // The columns divide the period, and mix less than its other divisors do.
  int fewest = best;
  double least = kUnlike;
  for (int fewer = 3; fewer < best; ++fewer) {
    if (best % fewer != 0 || (fewest < best && fewer % fewest == 0 && fewer != usual)) continue;
    if (const double unlikeness = kinds.unlikeness(best, fewer); unlikeness < least) {
      fewest = fewer;
      least = unlikeness;
    }
  }
  if (fewest == usual) return {usual};
  if (fewest % usual == 0) {
    return follows_a_scan({bytes, type, count / usual, usual}) ? ColumnCount{usual}
                                                               : ColumnCount{usual, fewest};
  }
  return fewest == best || least < kAlike ? ColumnCount{fewest} : ColumnCount{fewest, best};
}

}  // namespace lb::format
