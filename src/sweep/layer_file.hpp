#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cloud/file_reading.hpp"
#include "core/layer.hpp"
#include "core/rows.hpp"

namespace lb {

// What a case folder's arrays say about its layer.
struct LayerHints {
  std::optional<int> channels_in, channels_out;  // a `channels` key must agree with them
  bool bias = false;                             // the default of the `bias` key
  bool target = false;                           // makes `target` the default support
  bool scale_shift = false, residual = false;    // the defaults of those keys
};

// A layer.json: one case with single values.
struct LayerFile {
  Layer layer = bare_layer();
  std::optional<Point> voxel;  // the keys `voxel` and `origin`: the grid of voxelize and devoxelize
  Point origin{0, 0, 0};
  std::optional<int> batches;         // the item count, for empty items at the end
  std::optional<FieldPlaces> fields;  // of the arrays of rows; never written
};

// Channels that neither the hints nor the file give are 1, or `groups`. Throws InputError.
LayerFile load_layer_file(const std::filesystem::path& path, const LayerHints& hints = {});

// The text that load_layer_file reads back as the same.
std::string layer_file_text(const LayerFile& file);

}  // namespace lb
