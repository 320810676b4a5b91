#pragma once

#include "core/layer.hpp"
#include "core/stored_json.hpp"

namespace lb {

// Adds the layer's keys to an object, flat and named as in a sweep's case. The geometry is left out for an
// operator that has none, and other settings where they have their defaults.
void to_json(Json& json, const Layer& layer);

// Reads what to_json wrote and ignores other keys. It is no parser for users' layers: it checks no rule.
void from_json(const Json& json, Layer& layer);

}  // namespace lb
