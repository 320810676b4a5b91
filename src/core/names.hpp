#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// An enum E gets its user-facing names from an overload `names_of(E)`, listed in the order of its values.
namespace lb {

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

}  // namespace lb

#define LB_ENUM_NAMES(Enum, ...)                              \
  inline const std::vector<std::string>& names_of(Enum) {     \
    static const std::vector<std::string> names{__VA_ARGS__}; \
    return names;                                             \
  }
