#include "history/pieces.hpp"

#include <algorithm>
#include <limits>

namespace lb::history {
namespace {

// A shorter line could pass through a step.
constexpr size_t fewest_points(bool sloped) { return sloped ? 5 : 2; }

double priced_misfit(const Piece& piece, const Prices& prices) {
  return piece.misfit + (piece.sloped ? prices.slope : 0);
}

}  // namespace

PieceFitter::PieceFitter(const std::vector<double>& x, const std::vector<double>& y) : sums_(x.size() + 1) {
  for (size_t i = 0; i < x.size(); ++i) {
    const Sums& sums = sums_[i];
    sums_[i + 1] = {sums.x + x[i], sums.y + y[i], sums.xx + x[i] * x[i], sums.xy + x[i] * y[i],
                    sums.yy + y[i] * y[i]};
  }
}

Piece PieceFitter::fit(size_t begin, size_t end, bool sloped) const {
  const Sums &low = sums_[begin], &high = sums_[end];
  const double count = end - begin;
  Piece piece{begin, end, sloped, (high.x - low.x) / count, (high.y - low.y) / count};
  piece.misfit = high.yy - low.yy - count * piece.mean * piece.mean;
  if (sloped) {
    piece.leverage = high.xx - low.xx - count * piece.centre * piece.centre;
    piece.slope = (high.xy - low.xy - count * piece.centre * piece.mean) / piece.leverage;
    piece.misfit -= piece.slope * piece.slope * piece.leverage;
  }
  return piece;
}

Piece PieceFitter::cheaper_fit(size_t begin, size_t end, const Prices& prices) const {
  const Piece flat = fit(begin, end, false);
  if (flat.size() < fewest_points(true)) return flat;
  const Piece line = fit(begin, end, true);
  return priced_misfit(line, prices) < flat.misfit ? line : flat;
}

std::vector<size_t> PieceFitter::likely_cuts(double gain) const {
  constexpr size_t kSide = fewest_points(false);
  const size_t count = sums_.size() - 1;
  std::vector<size_t> cuts;
  for (size_t width = 3 * kSide; width < 4 * count; width *= 2) {
    for (size_t begin = 0; begin + 2 * kSide <= count; begin += width / 2) {
      const size_t end = std::min(begin + width, count);
      const double mean = (sums_[end].y - sums_[begin].y) / (end - begin);
      std::pair<double, size_t> best{gain, 0};
      for (size_t cut = begin + kSide; cut + kSide <= end; ++cut) {
        const double left = cut - begin, right = end - cut;
        const double excess = sums_[cut].y - sums_[begin].y - left * mean;
        best = std::max(best, {excess * excess * (left + right) / (left * right), cut});
      }
      if (best.second > 0) cuts.push_back(best.second);
    }
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  return cuts;
}

void PieceFitter::move_cut(Piece& left, Piece& right) const {
  const size_t last = right.end - fewest_points(right.sloped);
  for (size_t cut = left.begin + fewest_points(left.sloped); cut <= last; ++cut) {
    const Piece before = fit(left.begin, cut, left.sloped), after = fit(cut, right.end, right.sloped);
    if (before.misfit + after.misfit >= left.misfit + right.misfit) continue;
    left = before;
    right = after;
  }
}

std::vector<Piece> PieceFitter::partition(std::vector<size_t> cuts, const Prices& prices) const {
  cuts.insert(cuts.begin(), 0);
  cuts.push_back(sums_.size() - 1);
  std::vector<double> least(cuts.size(), std::numeric_limits<double>::infinity());
  std::vector<size_t> previous(cuts.size());
  least[0] = 0;
  for (size_t to = 1; to < cuts.size(); ++to) {
    for (size_t from = to; from-- > 0;) {
      if (cuts[to] - cuts[from] < fewest_points(false)) continue;
      const double misfit = priced_misfit(cheaper_fit(cuts[from], cuts[to], prices), prices);
      if (least[from] + misfit + prices.cut < least[to]) {
        least[to] = least[from] + misfit + prices.cut;
        previous[to] = from;
      }
      if (misfit > least[to]) break;  // a longer piece fits no better
    }
  }
  std::vector<Piece> pieces;
  for (size_t to = cuts.size() - 1; to > 0; to = previous[to]) {
    pieces.push_back(cheaper_fit(cuts[previous[to]], cuts[to], prices));
  }
  std::ranges::reverse(pieces);
  for (size_t i = 1; i < pieces.size(); ++i) move_cut(pieces[i - 1], pieces[i]);
  return pieces;
}

}  // namespace lb::history
