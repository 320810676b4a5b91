#include "worker/excerpt.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lb::worker {
namespace {

// In cells of the fine level, so that rows of both levels and points can be compared.
struct Place {
  int batch;
  Point position;
};

bool has_target(const Layer& layer) {
  return layer.has_kernel_map() && (layer.support == Support::target || layer.support == Support::inverse);
}

Place place_of_row(const Layer& layer, const Coord& row, bool is_output) {
  Place place{row.batch,
              {static_cast<double>(row.x), static_cast<double>(row.y), static_cast<double>(row.z)}};
  if (is_output == layer.is_transposed()) return place;
  const Window& window = layer.window;
  for (size_t axis = 0; axis < 3; ++axis) {
    place.position[axis] = place.position[axis] * window.stride[axis] +
                           window.dilation[axis] * (window.kernel[axis] - 1) / 2.0 - window.padding[axis];
  }
  return place;
}

Place place_of(const Problem& problem, const Site& site) {
  if (site.kind != Site::Kind::point) {
    const bool is_output = site.kind == Site::Kind::target;
    return place_of_row(problem.layer, (is_output ? problem.output : problem.input)->coords[site.index],
                        is_output);
  }
  const Points& points = *problem.points;
  Place place{points.batch[site.index], points.positions[site.index]};
  for (size_t axis = 0; axis < 3; ++axis) {
    place.position[axis] = (place.position[axis] - points.origin[axis]) / points.voxel[axis] - 0.5;
  }
  return place;
}

double distance_between(const Place& from, const Place& to) {
  const double distance = std::hypot(from.position[0] - to.position[0], from.position[1] - to.position[1],
                                     from.position[2] - to.position[2]);
  return from.batch == to.batch && !std::isnan(distance) ? distance : std::numeric_limits<double>::infinity();
}

std::vector<Site> all_sites(const Problem& problem) {
  std::vector<Site> sites;
  const auto add = [&](Site::Kind kind, int64_t count) {
    for (int64_t index = 0; index < count; ++index) sites.push_back({kind, static_cast<size_t>(index)});
  };
  if (problem.input) add(Site::Kind::input, problem.input->size());
  if (has_target(problem.layer)) add(Site::Kind::target, problem.output->size());
  if (problem.points) add(Site::Kind::point, problem.points->size());
  return sites;
}

template <class T>
std::vector<T> picked(const std::vector<T>& values, const std::vector<Site>& sites, Site::Kind kind) {
  std::vector<T> some;
  for (const Site& site : sites) {
    if (site.kind == kind) some.push_back(values[site.index]);
  }
  return some;
}

}  // namespace

std::vector<Site> nearest_sites(const Problem& problem, const std::optional<Coord>& voxel, size_t count) {
  std::vector<Site> sites = all_sites(problem);
  if (sites.empty()) return sites;
  const Place centre = voxel ? place_of_row(problem.layer, *voxel, problem.layer.pass != Pass::dgrad)
                             : place_of(problem, sites.front());
  const auto kept = sites.begin() + static_cast<ptrdiff_t>(std::min(count, sites.size()));
  std::ranges::partial_sort(sites, kept, {}, [&](const Site& site) {
    return std::pair(distance_between(centre, place_of(problem, site)), site);
  });
  sites.erase(kept, sites.end());
  return sites;
}

reference::Posed excerpt_of(const Problem& problem, std::vector<Site> sites) {
  std::ranges::sort(sites);
  const auto rows = [&](const SharedRows& whole, Site::Kind kind) {
    return make_rows(picked(whole->coords, sites, kind), whole->batches);
  };
  reference::Sites part;
  if (problem.input) part.input = rows(problem.input, Site::Kind::input);
  if (has_target(problem.layer)) part.target = rows(problem.output, Site::Kind::target);
  if (const SharedPoints& whole = problem.points) {
    part.points = std::make_shared<const Points>(Points{picked(whole->positions, sites, Site::Kind::point),
                                                        picked(whole->batch, sites, Site::Kind::point),
                                                        whole->batches, whole->voxel, whole->origin});
  }
  return reference::Poser().pose(problem.layer, part);
}

}  // namespace lb::worker
