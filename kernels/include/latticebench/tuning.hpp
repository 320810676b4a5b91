#pragma once

#include <algorithm>
#include <cstring>
#include <latticebench/conv.hpp>
#include <optional>
#include <vector>

namespace latticebench {

// What an entry of a tuning table is found by.
struct TuningKey {
  Layer layer;
  int64_t rows = 0;    // the forward pass's output rows
  double density = 0;  // edges per such row

  // With the layer's defaults resolved, and the density guessed if it is unknown.
  static TuningKey of(const Layer& layer, const Sites& sites);
};

struct TuningEntry {
  TuningKey key;
  Choice choice;
};

// How far an entry is from what is wanted, in rows and density; none if it is for another layer, or so far
// that the built-in rule is the better guess. The steps after the sums and the extent may differ, which
// seldom changes the winner. A wanted density of kUnknown is near every other.
std::optional<double> distance(const TuningKey& entry, const TuningKey& wanted);

// The nearest of the entries that `is_usable` accepts; null if there is none.
template <class Entry, class IsUsable>
const Entry* nearest_entry(const std::vector<Entry>& entries, const TuningKey& wanted, IsUsable is_usable) {
  std::vector<std::pair<double, const Entry*>> near;
  near.reserve(std::min<size_t>(entries.size(), 16));
  for (const Entry& entry : entries) {
    if (const std::optional<double> apart = distance(entry.key, wanted)) near.emplace_back(*apart, &entry);
  }
  std::sort(near.begin(), near.end());
  const auto found =
      std::find_if(near.begin(), near.end(), [&](const auto& one) { return is_usable(*one.second); });
  return found == near.end() ? nullptr : found->second;
}

// The nearest entry's winner that can run on the sites' device; empty if there is none.
Choice choose(const std::vector<TuningEntry>& entries, const Layer& layer, const Sites& sites);

namespace detail {

constexpr size_t kUsualEntries = 8;  // for one layer
constexpr int kFarthestRatio = 8;    // the product of the ratios in rows and in density

inline bool are_near(int64_t rows, int64_t other) {
  return std::max(rows, other) / kFarthestRatio <= std::max<int64_t>(std::min(rows, other), 1);
}

template <class Enum>
bool read_name(const char* name, Enum& value) {
  const std::optional<Enum> named = from_name<Enum>(name);
  value = named.value_or(value);
  return named.has_value();
}

// A header has these members only if one of its entries sets them.
template <class Entry>
auto read_later_steps(const Entry& entry, Layer& layer, int /*preferred*/)
    -> decltype(entry.residual, void()) {
  layer.scale_shift = entry.scale_shift;
  layer.residual = entry.residual;
}
template <class Entry>
void read_later_steps(const Entry& /*entry*/, Layer& layer, long /*otherwise*/) {
  layer.scale_shift = layer.residual = false;
}

// A header from release 0.1 lacks these members, and its entries serve any value of them.
template <class Entry>
auto read_details(const Entry& entry, Layer& layer, int /*preferred*/) -> decltype(entry.padding, true) {
  layer.window.padding = {entry.padding[0], entry.padding[1], entry.padding[2]};
  layer.bias = entry.bias;
  layer.relu = entry.relu;
  read_later_steps(entry, layer, 0);
  layer.weight_group = entry.weight_group;
  return read_name(entry.reduce, layer.reduce) && read_name(entry.interpolation, layer.interpolation) &&
         read_name(entry.layout, layer.layout);
}
template <class Entry>
bool read_details(const Entry& /*entry*/, Layer& /*layer*/, long /*otherwise*/) {
  return true;
}

}  // namespace detail

// The same, from the kEntries of a header that `latticebench export` wrote.
template <class Entry, size_t kCount>
Choice choose(const Entry (&entries)[kCount], const Layer& layer, const Sites& sites) {
  const auto axes = [](const int(&values)[3]) { return Axes{values[0], values[1], values[2]}; };
  const TuningKey key = TuningKey::of(layer, sites);
  const Layer& wanted = key.layer;
  const char *const pass = name_of(wanted.pass).c_str(), *const dtype = name_of(wanted.dtype).c_str(),
                    *const op = name_of(wanted.op).c_str();
  const auto is = [](const char* name, const char* other) {
    return *name == *other && std::strcmp(name, other) == 0;
  };
  std::vector<TuningEntry> alike;
  alike.reserve(detail::kUsualEntries);
  for (const Entry& entry : entries) {
    if (entry.channels_in != wanted.channels_in || entry.channels_out != wanted.channels_out ||
        entry.groups != wanted.groups || !is(pass, entry.pass) ||
        axes(entry.kernel) != wanted.window.kernel || !detail::are_near(entry.rows, key.rows) ||
        !is(dtype, entry.dtype) || !is(op, entry.op)) {
      continue;
    }
    Layer tuned = wanted;
    tuned.window.stride = axes(entry.stride);
    tuned.window.dilation = axes(entry.dilation);
    tuned.normalized = entry.normalized;
    if (detail::read_name(entry.support, tuned.support) && detail::read_name(entry.weights, tuned.weights) &&
        detail::read_details(entry, tuned, 0)) {
      alike.push_back({{tuned, entry.rows, entry.density}, {entry.variant, entry.config}});
    }
  }
  return choose(alike, layer, sites);
}

}  // namespace latticebench
