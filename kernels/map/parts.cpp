#include "kernels/map/parts.hpp"

#include <bit>

#include "kernels/common/hardware.hpp"

namespace latticebench {
namespace kernels {
namespace {

// No address has this bit.
constexpr uint64_t kNamed = uint64_t{1} << 63;

uint64_t identity_of(uint64_t id, const void* address) {
  return id != 0 ? id ^ kNamed : reinterpret_cast<uintptr_t>(address);
}

uint64_t identity_of(const Rows& rows) { return identity_of(rows.id, rows.coords); }

uint64_t identity_of(const Points& points) {
  PartKey key = PartKey().with(identity_of(points.id, points.positions), identity_of(points.id, points.batch),
                               points.count);
  for (int axis = 0; axis < 3; ++axis) {
    key = key.with(std::bit_cast<uint64_t>(points.voxel[axis]), std::bit_cast<uint64_t>(points.origin[axis]));
  }
  return key.hash();
}

// Rows that the map finds have no address yet, so they are known by what they come from.
uint64_t output_identity(const Task& task) {
  if (!task.finds_output || task.sites.output.id != 0) return identity_of(task.sites.output);
  if (task.layer.op == Op::voxelize) return identity_of(task.sites.points) | kNamed;
  const Window& window = task.layer.window;
  return key_of(task.sites.input)
             .with(window.kernel, window.stride, window.padding, window.dilation,
                   window.extent.value_or(Axes{}), task.layer.support)
             .hash() |
         kNamed;
}

Reach reach_of(const Layer& layer) {
  if (layer.op == Op::voxelize) return Reach::own_cell;
  return layer.interpolation == Interpolation::nearest ? Reach::nearest_cell : Reach::corners;
}

const MapBuilders& builders_of(const Call& call) { return map_builders(call.task.hardware.kind); }

RowSet generated_rows(Call& call) {
  return call.parts.find("output rows", lookup_key(call.task, Direction::gather), [&] {
    const MapBuilders* builders = &builders_of(call);
    const int capacity = call.task.rows_out;
    int4* coords = call.parts.keep<int4>(capacity);
    call.parts.finds_rows(coords);
    void* scratch = call.parts.scratch(builders->generation_scratch_bytes(capacity));
    call.parts.built_by([=, generation = generation_of(call.layer, input_rows(call.task))](Stream stream) {
      builders->generate_rows(generation, coords, capacity, scratch, stream);
    });
    return RowSet{coords, capacity};
  });
}

RowSet found_voxels(Call& call) {
  return call.parts.find("output rows", points_key(call.task), [&] {
    const MapBuilders* builders = &builders_of(call);
    const PointSet points = point_set_of(call.task.sites.points);
    const int capacity = call.task.rows_out;
    int4* coords = call.parts.keep<int4>(capacity);
    call.parts.finds_rows(coords);
    void* scratch = call.parts.scratch(builders->voxel_scratch_bytes(points.count, capacity));
    call.parts.built_by(
        [=](Stream stream) { builders->find_voxels(points, coords, capacity, scratch, stream); });
    return RowSet{coords, capacity};
  });
}

}  // namespace

RowSet output_rows(Call& call) {
  if (!call.task.finds_output) return {call.task.sites.output.coords, call.task.rows_out};
  return call.layer.op == Op::voxelize ? found_voxels(call) : generated_rows(call);
}

PartKey key_of(const Rows& rows) { return PartKey().with(identity_of(rows), rows.count); }

Lookup lookup_between(const Layer& layer, const RowSet& input, const RowSet& output, Direction direction) {
  if (direction == Direction::gather) return {output, input, layer.window, !layer.is_transposed()};
  return {input, output, layer.window, layer.is_transposed()};
}

Lookup lookup_of(Call& call, Direction direction) {
  return lookup_between(call.layer, input_rows(call.task), output_rows(call), direction);
}

PartKey lookup_key(const Task& task, Direction direction) {
  const Layer& layer = task.layer;
  const Window& window = layer.window;
  const bool gathers = direction == Direction::gather;
  std::pair queries(output_identity(task), task.rows_out),
      sources(identity_of(task.sites.input), task.rows_in);
  if (!gathers) std::swap(queries, sources);
  // A one-shot pass is timed with all that its parts are built from, so it must not inherit a table from a
  // layer that was given the rows which it generates, or the other way round.
  const Support apart = layer.pass == Pass::one_shot ? layer.support : Support::submanifold;
  return PartKey().with(queries.first, queries.second, sources.first, sources.second,
                        gathers != layer.is_transposed(), window.kernel, window.stride, window.padding,
                        window.dilation, apart);
}

Table neighbour_table(Call& call, Direction direction) {
  return call.parts.find("table", lookup_key(call.task, direction), [&] {
    const Lookup lookup = lookup_of(call, direction);
    auto* entries =
        call.parts.keep<int32_t>(static_cast<size_t>(lookup.queries.count) * lookup.window.taps());
    const Table table{entries, lookup.queries.count, lookup.window.taps()};
    if constexpr (kHasCuda) {
      if (call.task.hardware.kind == DeviceKind::cuda && suits_bricks(lookup)) {
        call.parts.built_by([=, bricks = source_bricks(call, direction)](Stream stream) {
          fill_table(lookup, bricks, entries, stream);
        });
        return table;
      }
    }
    const TableBuilder builder = builders_of(call).hashed_table;
    void* scratch = call.parts.scratch(builder.scratch_bytes(lookup));
    call.parts.built_by([=](Stream stream) { builder.build(lookup, entries, scratch, stream); });
    return table;
  });
}

const char* pair_list_obstacle(const Task& task) {
  return task.most_edges <= kMostPairs ? nullptr : "pair lists hold at most 2000000000 edges";
}

PartKey pairs_key(const Task& task) { return lookup_key(task, Direction::gather).with(task.most_edges); }

PairLists pair_lists(Call& call) {
  if (const char* obstacle = pair_list_obstacle(call.task)) throw std::invalid_argument(obstacle);
  return call.parts.find("pairs", pairs_key(call.task), [&] {
    const MapBuilders* builders = &builders_of(call);
    const Table table = neighbour_table(call, Direction::gather);
    const auto capacity = static_cast<int>(call.task.most_edges);
    int2* pairs = call.parts.keep<int2>(capacity);
    auto* starts = call.parts.keep<int32_t>(table.taps + 1);
    void* scratch = call.parts.scratch(builders->pair_scratch_bytes());
    call.parts.built_by(
        [=](Stream stream) { builders->build_pair_lists(table, pairs, starts, capacity, scratch, stream); });
    return PairLists{pairs, starts, table.taps, capacity};
  });
}

PartKey points_key(const Task& task) {
  const bool voxelises = task.layer.op == Op::voxelize;
  const PartKey voxels =
      voxelises ? PartKey().with(output_identity(task), task.rows_out) : key_of(task.sites.input);
  return voxels.with(identity_of(task.sites.points), reach_of(task.layer));
}

PointEdges point_edges(Call& call) {
  return call.parts.find("table", points_key(call.task), [&] {
    const MapBuilders* builders = &builders_of(call);
    const PointSet points = point_set_of(call.task.sites.points);
    const RowSet voxels = call.layer.op == Op::voxelize ? output_rows(call) : input_rows(call.task);
    const Reach reach = reach_of(call.layer);
    const size_t count = static_cast<size_t>(points.count) * taps_of(reach);
    auto* entries = call.parts.keep<int32_t>(count);
    float* weights = reach == Reach::corners ? call.parts.keep<float>(count) : nullptr;
    void* scratch = call.parts.scratch(builders->point_table_scratch_bytes(voxels));
    call.parts.built_by([=](Stream stream) {
      builders->build_point_table(points, voxels, reach, entries, weights, scratch, stream);
    });
    return PointEdges{{entries, points.count, taps_of(reach)}, weights};
  });
}

}  // namespace kernels

Layouts Maps::layouts(const Layer& layer, const Sites& sites, Layouts::Wanted wanted) {
  using kernels::Direction;
  const kernels::Task task(layer, sites, current_hardware(kernels::device_of(layer, sites)));
  task.require_coordinates();
  if (!task.layer.has_kernel_map() && (wanted.table || wanted.reversed_table || wanted.pairs)) {
    throw std::invalid_argument(name_of(layer.op) + " has no kernel map");
  }
  kernels::PartFinder parts(*store_, task.hardware);
  parts.reading(task.sites);
  const kernels::Config none;
  kernels::Call call{task, task.layer, none, kernels::Step::plan, parts, {}, nullptr};
  Layouts layouts;
  if (wanted.coords) {
    layouts.coords_in = sites.input.coords;
    layouts.coords_out = output_rows(call).coords;
  }
  if (wanted.table) layouts.table = neighbour_table(call, Direction::gather).entries;
  if (wanted.reversed_table) layouts.reversed_table = neighbour_table(call, Direction::reversed).entries;
  if (wanted.pairs) {
    const kernels::PairLists lists = pair_lists(call);
    layouts.pairs = reinterpret_cast<const int32_t*>(lists.pairs);
    layouts.pair_starts = lists.starts;
  }
  layouts.map = std::move(parts).map();
  return layouts;
}

int Maps::count_distinct(const Rows& rows) {
  const Layer layer{.window = kPointWindow, .op = Op::map};
  const kernels::Task task(layer, {rows, rows}, current_hardware(rows.device));
  task.require_coordinates();
  if constexpr (kernels::kHasCuda) {
    if (rows.device == DeviceKind::cuda) {
      kernels::PartFinder parts(*store_, task.hardware);
      parts.reading(task.sites);
      const kernels::Config none;
      kernels::Call call{task, task.layer, none, kernels::Step::plan, parts, {}, nullptr};
      int32_t count = 0;
      kernels::download(&count, source_bricks(call, kernels::Direction::gather).placed_count, sizeof count,
                        parts.stream());
      return count;
    }
  }
  std::vector<int4> cells(rows.count);
  int32_t count = 0;
  return *kernels::cpu::map_builders().generate_rows({{rows.coords, rows.count}}, cells.data(), rows.count,
                                                     &count, nullptr);
}

}  // namespace latticebench
