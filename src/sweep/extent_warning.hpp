#pragma once

#include <optional>
#include <string>

#include "core/layer.hpp"
#include "core/rows.hpp"

namespace lb {

inline bool clips_rows(const Layer& layer) { return layer.window.extent && layer.generates_rows(); }

// How many of the layer's input rows lie outside its extent, and the likely cause; nothing if none does.
std::optional<std::string> extent_warning(const Layer& layer, const Rows& input);

}  // namespace lb
