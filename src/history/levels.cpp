#include "history/levels.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "history/pieces.hpp"
#include "stats/samples.hpp"
#include "stats/student.hpp"

// All of it works on logarithms, so that noise and steps are relative.
namespace lb::history {
namespace {

// Values that agree exactly are no proof of a machine without noise.
constexpr double kLeastNoise = 0.0005;
// In standard deviations.
constexpr double kFar = 4;

// From the differences of neighbours, of which steps and outliers spoil only a few.
double rough_noise(const std::vector<double>& logs) {
  std::vector<double> gaps;
  for (size_t i = 1; i < logs.size(); ++i) gaps.push_back(std::abs(logs[i] - logs[i - 1]));
  constexpr double kMedianToDeviation = 1.4826;
  const double limit = 3 * kMedianToDeviation * stats::median(gaps);
  double squares = 0, count = 0;
  for (const double gap : gaps) {
    if (gap > limit) continue;
    squares += gap * gap;
    ++count;
  }
  return std::max(kLeastNoise, std::sqrt(squares / count) / std::numbers::sqrt2);
}

// How far a point lies from its nearer neighbour, unless it is part of a slope. 0 if it is.
double isolation(const std::vector<double>& logs, size_t at) {
  const auto gap_before = [&](size_t i) { return i > 0 && i < logs.size() ? logs[i] - logs[i - 1] : 0; };
  const double in = gap_before(at), out = gap_before(at + 1);
  const bool is_end = at == 0 || at + 1 == logs.size();
  const double distance = is_end ? std::abs(in + out) : std::min(std::abs(in), std::abs(out));
  const double beyond = std::max(std::abs(gap_before(at - 1)), std::abs(gap_before(at + 2)));
  return in * out < 0 || distance > 2 * beyond ? distance : 0;
}

// Fits more pieces than noise can justify, then takes away the weakest cut until all of them stand a t-test.
class LevelSearch {
 public:
  LevelSearch(std::span<const double> values, double chance) : unit_(values.front()), chance_(chance) {
    for (const double value : values) logs_.push_back(std::log(value) - std::log(unit_));
  }

  std::vector<Level> levels() {
    noise_ = rough_noise(logs_);
    fit_freely(0.6);  // many steps inflate the rough noise, and too many cuts do less harm than too few
    const PieceFitter fitter = fit_freely(1);
    // Only a line that no search has placed is a single test.
    slope_trials_ = pieces_.size() == 1 ? 1 : logs_.size();
    while (pieces_.size() > 1) {
      std::vector<size_t> cuts;
      std::vector<double> doubts;
      for (size_t i = 1; i < pieces_.size(); ++i) {
        const Piece &left = pieces_[i - 1], &right = pieces_[i];
        cuts.push_back(right.begin);
        doubts.push_back(std::min({jump_doubt(left, right), slope_doubt(left), slope_doubt(right)}));
      }
      const auto weakest = std::ranges::max_element(doubts);
      if (*weakest <= chance_) break;
      cuts.erase(cuts.begin() + (weakest - doubts.begin()));
      adopt(fitter.partition(cuts, prices()));
    }
    return as_levels();
  }

 private:
  void set_outliers_aside() {
    // Few points tell their noise badly.
    const double far = kFar * noise_ * (1 + std::pow(10.0 / logs_.size(), 2));
    x_ = y_ = outliers_ = {};
    for (size_t i = 0; i < logs_.size(); ++i) {
      if (const double distance = isolation(logs_, i); distance > far && logs_.size() > kFewestRuns) {
        outliers_.push_back(distance);
      } else {
        x_.push_back(i);
        y_.push_back(logs_[i]);
      }
    }
  }

  PieceFitter fit_freely(double noise_share) {
    set_outliers_aside();
    PieceFitter fitter(x_, y_);
    noise_ *= noise_share;
    adopt(fitter.partition(fitter.likely_cuts(prices().cut / 2), prices()));
    return fitter;
  }

  // Schwarz's criterion, with a margin. A slope is cheaper than a cut, which also chooses its place.
  Prices prices() const {
    const double cut = 2 * std::log(logs_.size()) + 5;
    return {cut * noise_ * noise_, (cut - 2) * noise_ * noise_};
  }

  void adopt(std::vector<Piece> pieces) {
    pieces_ = std::move(pieces);
    double squares = 0, products = 0;
    freedom_ = y_.size();
    for (const Piece& piece : pieces_) {
      freedom_ -= piece.sloped ? 2 : 1;
      double previous = 0;
      for (size_t i = piece.begin; i < piece.end; ++i) {
        const double residual = y_[i] - piece.at(x_[i]);
        squares += residual * residual;
        products += residual * std::exchange(previous, residual);
      }
    }
    freedom_ = std::max(freedom_, 1.0);
    // Where a run's luck lasts into the next run, a mean is less sure than its count of points suggests.
    const double memory =
        squares > 0 ? std::clamp(products / squares - 2 / std::sqrt(y_.size()), 0.0, 0.9) : 0;
    // An outlier that is not far out may be the tail of the noise, which would seem small without it.
    const double tail_end = std::pow(2 * kFar, 2) * squares / freedom_;
    for (const double distance : outliers_) {
      if (distance * distance > tail_end) continue;
      squares += distance * distance;
      ++freedom_;
    }
    noise_ = std::max(kLeastNoise, std::sqrt(squares / freedom_ * (1 + memory) / (1 - memory)));
  }

  // The chance that noise alone gives this much, in this direction, to an estimate of this variance.
  double tail(double estimate, double variance) const {
    return stats::student_tail(estimate / (noise_ * std::sqrt(variance)), freedom_);
  }

  // A doubt is the chance that noise alone shows as much anywhere in the series.
  double slope_doubt(const Piece& piece) const {
    return piece.sloped ? 2 * slope_trials_ * tail(std::abs(piece.slope), 1 / piece.leverage) : 1;
  }

  // The least gap between the two fits, from one's last point to the other's first.
  double jump_of(const Piece& left, const Piece& right) const {
    const auto gap = [&](size_t i) { return right.at(x_[i]) - left.at(x_[i]); };
    const double early = gap(left.end - 1), late = gap(right.begin);
    return std::clamp(0.0, std::min(early, late), std::max(early, late));
  }

  double jump_doubt(const Piece& left, const Piece& right) const {
    const double jump = jump_of(left, right), size = std::abs(jump), count = logs_.size();
    const double variance = left.variance_at(x_[left.end - 1]) + right.variance_at(x_[right.begin]);
    // With slopes to choose as well, noise has more ways to look like a step: a saw's tooth is one.
    const double shapes = left.sloped || right.sloped ? 10 : 1;
    double doubt = 2 * count * shapes * tail(size, variance);

    // The step must outlast the loss of the run that speaks most for it, which may be an outlier.
    const Piece& shorter = left.size() < right.size() ? left : right;
    const double outward = (&shorter == &right) == (jump > 0) ? 1 : -1, points = shorter.size();
    double furthest = 0;
    for (size_t i = shorter.begin; i < shorter.end; ++i) {
      furthest = std::max(furthest, outward * (y_[i] - shorter.at(x_[i])));
    }
    const bool is_at_end = shorter.begin == 0 || shorter.end == y_.size();
    const double outlier_odds = is_at_end ? 0.25 : 2;  // it has more places to fall within a series
    doubt = std::max(
        doubt, outlier_odds * tail(size - furthest / (points - 1), variance + 1 / (points - 1) - 1 / points));

    // In a series with a habit of outliers, some come in a row.
    const double alike =
        std::ranges::count_if(outliers_, [&](double distance) { return distance > size / 2; });
    return alike > 1 ? std::max(doubt, count * std::pow((alike - 1) / count, points)) : doubt;
  }

  // A point that was set aside just before a step is the first run after it, if it has left the old level
  // and does not overshoot the new one.
  size_t first_after(const Piece& left, const Piece& right) const {
    auto first = static_cast<size_t>(x_[right.begin]);
    for (; first - 1 > x_[left.end - 1]; --first) {
      const double x = first - 1, sign = right.at(x) > left.at(x) ? 1 : -1;
      const double from_old = sign * (logs_[first - 1] - left.at(x));
      const double past_new = sign * (logs_[first - 1] - right.at(x));
      if (from_old < std::min(kFar * noise_, -past_new) || past_new > kFar * noise_) break;
    }
    return first;
  }

  std::vector<Level> as_levels() const {
    std::vector<Level> levels;
    for (size_t i = 0; i < pieces_.size(); ++i) {
      const Piece& piece = pieces_[i];
      Level level{.first = i > 0 ? levels.back().last + 1 : 0, .drifts = slope_doubt(piece) <= chance_};
      level.last = (i + 1 < pieces_.size() ? first_after(piece, pieces_[i + 1]) : logs_.size()) - 1;
      level.start = unit_ * std::exp(piece.at(level.first));
      level.end = unit_ * std::exp(piece.at(level.last));
      if (i > 0 && jump_doubt(pieces_[i - 1], piece) <= chance_) {
        level.jump = std::exp(jump_of(pieces_[i - 1], piece));
      }
      levels.push_back(level);
    }
    return levels;
  }

  double unit_, chance_;
  std::vector<double> logs_;
  std::vector<double> x_, y_;     // the places and logarithms of all but the outliers
  std::vector<double> outliers_;  // how far each lies out
  std::vector<Piece> pieces_;
  double noise_ = 0, freedom_ = 1, slope_trials_ = 1;
};

}  // namespace

std::vector<Level> noisy_levels(std::span<const double> values, double chance) {
  if (values.size() >= kFewestRuns) return LevelSearch(values, chance).levels();
  const double middle = stats::median({values.begin(), values.end()});
  return {{0, values.size() - 1, middle, middle}};
}

}  // namespace lb::history
