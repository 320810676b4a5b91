#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "core/error.hpp"
#include "core/names.hpp"
#include "core/stored_json.hpp"
#include "core/text.hpp"

// Reading an object's members, with errors that name the key. For source files: it is slow to compile.
namespace lb {

template <class T>
void read_value(const Json& json, T& value) {
  if constexpr (std::is_enum_v<T>) {
    const std::optional<T> named = from_name<T>(json.get<std::string>());
    if (!named) throw InputError(text("{} is not one of {}", json_line(json), join(names_of(T{}), ", ")));
    value = *named;
  } else {
    json.get_to(value);
  }
}

template <class T>
void read_value(const Json& json, std::optional<T>& value) {
  read_value(json, value.emplace());
}

template <class T>
void read_value(const Json& json, std::vector<T>& values) {
  if (!json.is_array()) throw InputError(text("expected a list, found {}", json.type_name()));
  values.resize(json.size());
  for (size_t i = 0; i < values.size(); ++i) {
    reading(text("entry {}", i), [&] { read_value(json[i], values[i]); });
  }
}

// An absent or null member leaves `value` as it is, and gives false.
template <class T>
bool read_optional(const Json& object, const char* key, T& value) {
  if (!object.is_object()) throw InputError(text("expected an object, found {}", object.type_name()));
  const auto member = object.find(key);
  if (member == object.end() || member->is_null()) return false;
  reading(key, [&] { read_value(*member, value); });
  return true;
}

template <class T>
void read_required(const Json& object, const char* key, T& value) {
  if (!read_optional(object, key, value)) throw InputError(text(R"("{}" is missing)", key));
}

}  // namespace lb
