#include "reference/pose.hpp"

#include <limits>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "reference/cells.hpp"
#include "reference/edge_map.hpp"

namespace lb::reference {
namespace {

struct Topology {
  SharedRows output;
  std::shared_ptr<const EdgeMap> edges;
};

Coord generated_coord(int32_t batch, const Cell& cell) {
  if (const std::optional<Coord> coord = coord_of(batch, cell)) return *coord;
  throw InputError(text("the output cell ({}, {}, {}) lies outside the range of 32-bit coordinates", cell[0],
                        cell[1], cell[2]));
}

bool within_extent(const Layer& layer, const Cell& cell) {
  const Window& window = layer.window;
  if (!window.extent) return true;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t size = (*window.extent)[axis];
    const int64_t stride = window.stride[axis];
    const int64_t overhang =
        int64_t{window.dilation[axis]} * (window.kernel[axis] - 1) - int64_t{2} * window.padding[axis];
    const int64_t end = layer.is_transposed() ? (size - 1) * stride + overhang + 1
                                              : floor_div(size - overhang - 1, stride) + 1;
    if (cell[axis] < 0 || cell[axis] >= end) return false;
  }
  return true;
}

// From what the rows are made of, so that a map product has the same key in every worker process.
uint64_t generated_id(const Layer& layer, const Rows& input) {
  const Window& window = layer.window;
  uint64_t id =
      random_bits(input.id, static_cast<uint64_t>(layer.support) * 2 + (layer.is_transposed() ? 1 : 0));
  for (const Axes& axes :
       {window.kernel, window.stride, window.padding, window.dilation, window.extent.value_or(Axes{})}) {
    for (const int value : {axes.x, axes.y, axes.z}) id = random_bits(id, value);
  }
  return id;
}

SharedRows generated_rows(const Layer& layer, const Rows& input) {
  const Window& window = layer.window;
  const bool floors = layer.support == Support::floor;
  const Toward toward = layer.is_transposed() ? Toward::fine : Toward::coarse;
  // Without an extent every tap of a `generate` layer is an edge, so too many are known beforehand.
  if (toward == Toward::fine && !window.extent &&
      input.size() * window.taps() > std::numeric_limits<int32_t>::max()) {
    throw InputError(text("{} rows with {} taps each are too many edges", input.size(), window.taps()));
  }
  const auto append = [&](int64_t row, std::vector<Coord>& coords) {
    const auto add = [&](int /*tap*/, const Cell& cell) {
      if (within_extent(layer, cell)) coords.push_back(generated_coord(input.coords[row].batch, cell));
    };
    Cell cell = cell_of(input.coords[row]);
    if (!floors) return for_joined_cells(window, toward, cell, add);
    for (int axis = 0; axis < 3; ++axis) cell[axis] = floor_div(cell[axis], window.stride[axis]);
    add(0, cell);
  };
  return std::make_shared<const Rows>(Rows{distinct_coords(input.size(), floors ? 1 : window.taps(), append),
                                           input.batches, generated_id(layer, input)});
}

Topology kernel_topology(const Layer& layer, const Sites& sites) {
  SharedRows output = layer.support == Support::submanifold ? sites.input : sites.target;
  if (layer.generates_rows()) output = generated_rows(layer, *sites.input);
  if (!output) throw InputError(text("support {} needs target rows", name_of(layer.support)));
  const RowIndex index(*sites.input);
  const Toward toward = layer.is_transposed() ? Toward::coarse : Toward::fine;
  const int taps = layer.window.taps();
  Adjacency links = collect_links(output->size(), taps, [&](int64_t row, std::vector<Link>& found) {
    const Coord& coord = output->coords[row];
    for_joined_cells(layer.window, toward, cell_of(coord), [&](int tap, const Cell& cell) {
      if (const int32_t input = index.find(coord.batch, cell); input >= 0) found.push_back({input, tap});
    });
  });
  return {output,
          std::make_shared<EdgeMap>(EdgeMap::Side::output, std::move(links), sites.input->size(), taps)};
}

Topology global_topology(const Rows& input) {
  std::vector<Coord> items(input.batches);
  for (int batch = 0; batch < input.batches; ++batch) items[batch].batch = batch;
  Adjacency links = collect_links(input.size(), 1, [&](int64_t row, std::vector<Link>& found) {
    found.push_back({input.coords[row].batch, 0});
  });
  return {make_rows(std::move(items), input.batches),
          std::make_shared<EdgeMap>(EdgeMap::Side::input, std::move(links), input.batches, 1)};
}

Topology voxelize_topology(const Points& points) {
  const auto append = [&](int64_t point, std::vector<Coord>& coords) {
    if (const std::optional<Point> position = grid_position(points, point)) {
      coords.push_back(generated_coord(points.batch[point], cell_below(*position)));
    }
  };
  const SharedRows output = make_rows(distinct_coords(points.size(), 1, append), points.batches);
  const RowIndex index(*output);
  Adjacency links = collect_links(points.size(), 4, [&](int64_t point, std::vector<Link>& found) {
    if (const std::optional<Point> position = grid_position(points, point)) {
      found.push_back({index.find(points.batch[point], cell_below(*position)), 0});
    }
  });
  return {output, std::make_shared<EdgeMap>(EdgeMap::Side::input, std::move(links), output->size(), 1)};
}

Topology devoxelize_topology(const Layer& layer, const Rows& input, const Points& points) {
  const bool nearest = layer.interpolation == Interpolation::nearest;
  const Window corners{.kernel = nearest ? Axes{1, 1, 1} : Axes{2, 2, 2}, .padding = {0, 0, 0}};
  const RowIndex index(input);
  Adjacency links =
      collect_links(points.size(), corners.taps(), [&](int64_t point, std::vector<Link>& found) {
        const std::optional<Point> position = grid_position(points, point);
        if (!position) return;
        for_joined_cells(corners, Toward::fine, cell_below(*position, nearest ? 0.5 : 0),
                         [&](int tap, const Cell& cell) {
                           if (const int32_t row = index.find(points.batch[point], cell); row >= 0)
                             found.push_back({row, tap});
                         });
      });
  return {nullptr,
          std::make_shared<EdgeMap>(EdgeMap::Side::output, std::move(links), input.size(), corners.taps())};
}

Topology find_topology(const Layer& layer, const Sites& sites) {
  if (layer.has_kernel_map()) return kernel_topology(layer, sites);
  if (layer.is_global_pool()) return global_topology(*sites.input);
  if (layer.op == Op::voxelize) return voxelize_topology(*sites.points);
  return devoxelize_topology(layer, *sites.input, *sites.points);
}

// One layer for all those that have the same output rows and edges.
Layer topology_class(const Layer& layer) {
  if (layer.is_global_pool()) return bare_layer(Op::global_sum_pool);
  if (!layer.has_kernel_map())
    return {.channels_in = 1,
            .channels_out = 1,
            .dtype = Dtype::fp32,
            .window = kPointWindow,
            .op = layer.op,
            .interpolation = layer.interpolation};
  return {.channels_in = 1,
          .channels_out = 1,
          .dtype = Dtype::fp32,
          .window = layer.window,
          .op = layer.is_transposed() ? Op::conv_transposed : Op::conv,
          .support = layer.support};
}

Sites sites_in_use(const Layer& layer, const Sites& sites) {
  const bool targeted = layer.support == Support::target || layer.support == Support::inverse;
  const bool has_points = layer.op == Op::voxelize || layer.op == Op::devoxelize;
  return {layer.op == Op::voxelize ? nullptr : sites.input, targeted ? sites.target : nullptr,
          has_points ? sites.points : nullptr};
}

}  // namespace

struct Poser::Memory {
  struct Entry {
    Layer layer;
    Sites sites;
    Topology topology;
  };
  std::vector<Entry> entries;

  const Topology& recall(const Layer& layer, const Sites& sites) {
    for (const Entry& entry : entries) {
      if (entry.sites.input == sites.input && entry.sites.target == sites.target &&
          entry.sites.points == sites.points && entry.layer == layer) {
        return entry.topology;
      }
    }
    entries.push_back({layer, sites, find_topology(layer, sites)});
    return entries.back().topology;
  }
};

Poser::Poser() : memory_(std::make_unique<Memory>()) {}
Poser::~Poser() = default;

Posed Poser::pose(const Layer& layer, const Sites& sites) {
  const Sites used = sites_in_use(layer, sites);
  const Topology& topology = memory_->recall(topology_class(layer), used);
  return {{layer, used.input, topology.output, used.points, topology.edges->size()}, topology.edges};
}

void Poser::forget() { memory_->entries.clear(); }

}  // namespace lb::reference
