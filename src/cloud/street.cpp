#include <algorithm>
#include <cmath>
#include <numbers>

#include "cloud/generators.hpp"
#include "core/random.hpp"

namespace lb {
namespace {

constexpr int kBeams = 64;
constexpr double kGroundZ = -1.73;  // the sensor is at 0
constexpr double kReach = 80;
constexpr double kDegree = std::numbers::pi / 180;

// A box along the road. A ray enters foliage for a random depth, and may pass through.
struct Obstacle {
  Point low, high;
  double mean_depth = 0;
};

class StreetBuilder {
 public:
  explicit StreetBuilder(uint64_t seed) : random_(seed) {}

  std::vector<Obstacle> build() {
    for (const double side : {-1.0, 1.0}) {
      const double kerb = random_.real(5.5, 6.5);
      add(side, {0, kerb, 0}, {2 * kReach, kReach, 0.12});
      along(14, 22, [&](double x) { add_house(side, x, kerb + random_.real(6, 11)); });
      along(6, 16, [&](double x) { add_car(side, x, kerb - 2); });
      along(8, 16, [&](double x) { add_tree(side, x, kerb + random_.real(1.5, 5)); });
      along(6, 12, [&](double x) {
        add(side, {x, kerb + random_.real(2.5, 3.5), 0}, {random_.real(2, 6), 1, random_.real(0.5, 1.4)},
            0.2);
      });
    }
    return obstacles_;
  }

 private:
  template <class Place>
  void along(double least_gap, double most_gap, Place place) {
    double x = -kReach;
    while (x < kReach) {
      place(x);
      x += random_.real(least_gap, most_gap);
    }
  }

  // `at` is the middle along the road, the near face's distance from it, and the height above it.
  void add(double side, const Point& at, const Point& size, double mean_depth = 0) {
    const double y = side > 0 ? at[1] : -at[1] - size[1];
    obstacles_.push_back({{at[0] - size[0] / 2, y, kGroundZ + at[2]},
                          {at[0] + size[0] / 2, y + size[1], kGroundZ + at[2] + size[2]},
                          mean_depth});
  }

  void add_house(double side, double x, double y) {
    add(side, {x, y, 0}, {random_.real(9, 14), random_.real(8, 12), random_.real(5, 11)});
  }

  void add_car(double side, double x, double y) {
    add(side, {x, y, 0.25}, {4.3, 1.8, 0.7});
    add(side, {x - 0.3, y + 0.15, 0.95}, {2.3, 1.5, 0.5});
  }

  void add_tree(double side, double x, double y) {
    const double crown = random_.real(2.5, 4.5);
    add(side, {x, y, 0}, {0.3, 0.3, 2.2});
    add(side, {x, y - crown / 2, 2}, {crown, crown, crown}, 0.9);
  }

  Random random_;
  std::vector<Obstacle> obstacles_;
};

// The stretch of a ray, in level distance from the sensor, that lies inside something.
struct Stretch {
  double near = 0, far = kReach;

  void clip(double low, double high, double slope) {
    near = std::max(near, std::min(low / slope, high / slope));
    far = std::min(far, std::max(low / slope, high / slope));
  }
};

// Like the sensor of the KITTI scans, the upper half of the beams lies closer together.
double beam_slope(int beam) {
  return std::tan((beam < kBeams / 2 ? 2.1 - beam / 3.0 : -8.8 - (beam - kBeams / 2.0) / 2) * kDegree);
}

using Crossings = std::vector<std::pair<const Obstacle*, Stretch>>;

double distance_to_hit(const Crossings& crossings, double slope, Random& random) {
  double distance = slope < 0 ? std::min(kReach, kGroundZ / slope) : kReach;
  for (auto [obstacle, stretch] : crossings) {
    stretch.clip(obstacle->low[2], obstacle->high[2], slope);
    if (stretch.near >= stretch.far) continue;
    const double hit = stretch.near - obstacle->mean_depth * std::log(1 - random.real());
    if (hit < stretch.far) distance = std::min(distance, hit);
  }
  return distance;
}

std::vector<Point> cast_turn(const std::vector<Obstacle>& obstacles, int64_t steps, uint64_t seed) {
  // Neither the road nor the ground is aligned with the voxel grid.
  constexpr double kHeading = 0.21, kPitch = 0.012, kRangeNoise = 0.015;
  Random random(seed);
  std::vector<Point> points;
  points.reserve(steps * kBeams);
  for (int64_t step = 0; step < steps; ++step) {
    const double azimuth = 360 * kDegree * (static_cast<double>(step) + 0.3) / static_cast<double>(steps);
    const double along = std::cos(azimuth), across = std::sin(azimuth);
    Crossings crossings;
    for (const Obstacle& obstacle : obstacles) {
      Stretch stretch;
      stretch.clip(obstacle.low[0], obstacle.high[0], along);
      stretch.clip(obstacle.low[1], obstacle.high[1], across);
      if (stretch.near < stretch.far) crossings.emplace_back(&obstacle, stretch);
    }
    for (int beam = 0; beam < kBeams; ++beam) {
      const double slope = beam_slope(beam);
      double distance = distance_to_hit(crossings, slope, random);
      if (distance >= kReach) continue;
      for (int draw = 0; draw < 2; ++draw) distance += random.real(-kRangeNoise, kRangeNoise);
      const double x = distance * std::cos(azimuth + kHeading), y = distance * std::sin(azimuth + kHeading);
      // Floats, as a sensor gives, so that a scan written to a file reads back the same.
      points.push_back(
          {static_cast<float>(x), static_cast<float>(y), static_cast<float>(distance * slope + x * kPitch)});
    }
  }
  return points;
}

}  // namespace

std::vector<Point> street_scan(std::optional<int64_t> size, uint64_t seed) {
  constexpr int64_t kUsualSteps = 1950;
  const std::vector<Obstacle> obstacles = StreetBuilder(seed).build();
  if (!size) return cast_turn(obstacles, kUsualSteps, ~seed);
  // Some rays hit nothing, so turn in finer steps than the size needs and thin evenly.
  std::vector<Point> points;
  for (int64_t steps = *size / kBeams; std::ssize(points) < *size;) {
    steps += steps / 16 + 1;
    points = cast_turn(obstacles, steps, ~seed);
  }
  for (int64_t i = 0; i < *size; ++i) points[i] = points[i * std::ssize(points) / *size];
  points.resize(*size);
  return points;
}

}  // namespace lb
