#pragma once

#include <latticebench/sites.hpp>

namespace latticebench::kernels {

// `gather` lists each output row's inputs, `reversed` each input row's outputs.
enum class Direction { gather, reversed };

// A valid layer on its sites, with every default resolved.
struct Task {
  // Throws std::invalid_argument. Reads no coordinates, and accepts null ones.
  Task(const Layer& described, const Sites& given, const Hardware& target);

  // Throws unless every array of rows or points that a map reads is there.
  void require_coordinates() const;

  // The rows that the pass writes have a table in this direction.
  Direction direction() const { return layer.pass == Pass::dgrad ? Direction::reversed : Direction::gather; }
  // The two sides of a convolution's products: in dgrad they swap.
  int source_rows() const { return layer.pass == Pass::dgrad ? rows_out : rows_in; }
  int target_rows() const { return layer.pass == Pass::dgrad ? rows_in : rows_out; }
  int source_channels() const { return layer.pass == Pass::dgrad ? layer.channels_out : layer.channels_in; }
  int target_channels() const { return layer.pass == Pass::dgrad ? layer.channels_in : layer.channels_out; }

  // Among which the rule shares the time to build a map.
  int launches_per_map() const {
    if (layer.pass == Pass::one_shot) return 1;
    // In a network a level's submanifold layers share their map, and a strided layer has its own.
    const int usual = layer.support == Support::submanifold ? 8 : 2;
    return sites.launches > 0 ? sites.launches : usual;
  }

  std::optional<ArrayShape> shape(Role role) const {
    return shape_of(role, layer, rows_in, rows_out, most_edges);
  }

  Layer layer;
  Sites sites;
  Hardware hardware;
  int rows_in = 0;
  int rows_out = 0;
  int64_t edges = 0;  // a guess
  int64_t most_edges = 0;
  bool finds_output = false;  // the output rows are a part of the map
};

DeviceKind device_of(const Layer& layer, const Sites& sites);
// Throws std::invalid_argument for a GPU in a build without CUDA.
void require_built(DeviceKind kind);

// With `transposed` spelt as an operator and the padding in numbers. A layer that is left at `submanifold`
// but does not keep its rows gets the support `otherwise`. Throws std::invalid_argument.
Layer resolved(Layer layer, bool keeps_rows, Support otherwise);

// Throws std::invalid_argument, naming the array, if it is null, misaligned or short. An empty one may be
// null.
constexpr size_t kArrayAlignment = 16;
void require_array(const char* name, Array array, size_t bytes, size_t alignment = kArrayAlignment);

void require_count(const char* name, int count);
void require_points(const Points& points);

}  // namespace latticebench::kernels
