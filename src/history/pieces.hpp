#pragma once

#include <cstddef>
#include <vector>

namespace lb::history {

// The least-squares level, or line, of the points from `begin` to before `end`.
struct Piece {
  size_t begin = 0, end = 0;
  bool sloped = false;
  double centre = 0, mean = 0, slope = 0;
  double leverage = 0;  // the sum of the squares of x about its centre
  double misfit = 0;    // the sum of the squared residuals

  size_t size() const { return end - begin; }
  double at(double x) const { return mean + slope * (x - centre); }
  // Of at(x), for noise of variance 1.
  double variance_at(double x) const {
    return 1.0 / size() + (sloped ? (x - centre) * (x - centre) / leverage : 0);
  }
};

// The misfit that a cut, and a slope, must take away to be worth having.
struct Prices {
  double cut = 0, slope = 0;
};

// Fits a curve by pieces of two points or more. A cut is the index of a piece's first point.
class PieceFitter {
 public:
  PieceFitter(const std::vector<double>& x, const std::vector<double>& y);

  // The best cut of each window, at every scale, that takes away `gain`. Sorted.
  std::vector<size_t> likely_cuts(double gain) const;
  // The partition of least misfit and price that uses only these cuts. Each cut then moves to its best place.
  std::vector<Piece> partition(std::vector<size_t> cuts, const Prices& prices) const;

 private:
  struct Sums {
    double x = 0, y = 0, xx = 0, xy = 0, yy = 0;
  };

  Piece fit(size_t begin, size_t end, bool sloped) const;
  Piece cheaper_fit(size_t begin, size_t end, const Prices& prices) const;
  void move_cut(Piece& left, Piece& right) const;

  std::vector<Sums> sums_;  // of the points before each index
};

}  // namespace lb::history
