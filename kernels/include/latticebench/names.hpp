#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// An enum E gets the names that sweeps and results use from an overload `names_of(E)`, in the order of its
// values.
namespace latticebench {

template <class Enum>
const std::string& name_of(Enum value) {
  return names_of(value)[static_cast<size_t>(value)];
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
  const std::vector<std::string>& names = names_of(Enum{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace latticebench

#define LB_ENUM_NAMES(Enum, ...)                              \
  inline const std::vector<std::string>& names_of(Enum) {     \
    static const std::vector<std::string> names{__VA_ARGS__}; \
    return names;                                             \
  }
