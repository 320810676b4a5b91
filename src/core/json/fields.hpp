#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "core/json/stored_json.hpp"

// For source files only: it is slow to compile.
namespace lb {

// Reads or writes the members of one JSON object. A stored struct names each of its fields once, in the
// order of writing, in an overload `lb::list_fields(const Fields&, T&)` that must change nothing while it
// is written. Reading ignores unknown keys, and takes a null for an absent member.
class Fields {
 public:
  enum class Digits { five, all, whole };

  explicit Fields(const JsonNode& source) : source_(&source) {}
  explicit Fields(Json& target) : target_(&target) { target = Json::object(); }

  bool is_reading() const { return source_ != nullptr; }
  bool reads_null(const char* key) const {
    return is_reading() && source_->find(key) && source_->at(key).is_null();
  }
  void refuse_if(bool is_bad, const std::string& cause) const {
    if (is_bad && is_reading()) source_->fail(cause);
  }

  // Both give a view that writes differently and reads the same.
  Fields written_if(bool wanted) const { return {source_, wanted ? target_ : nullptr, digits_}; }
  Fields written_with(Digits digits) const { return {source_, target_, digits}; }

  template <class T>
  void required(const char* key, T& value) const {
    if (is_reading()) read(source_->at(key), key, value);
    if (target_ != nullptr) (*target_)[key] = written(value);
  }

  // If it is absent, `value` stays as it is. Says whether it was read.
  template <class T>
  bool optional(const char* key, T& value) const {
    if (target_ != nullptr) (*target_)[key] = written(value);
    const std::optional<JsonNode> member = is_reading() ? source_->find(key) : std::nullopt;
    if (!member || member->is_null()) return false;
    read(*member, key, value);
    return true;
  }

  // Optional, and not written if it is zero, false, empty or unset.
  template <class T>
  void unless_blank(const char* key, T& value) const {
    if constexpr (requires { value.empty(); }) {
      written_if(!value.empty()).optional(key, value);
    } else {
      written_if(static_cast<bool>(value)).optional(key, value);
    }
  }

  // `what` names the value in a complaint about an unknown name.
  template <class T>
  static void read(const JsonNode& json, const char* what, T& value) {
    if constexpr (HasFields<T>) {
      list_fields(Fields(json), value);
    } else if constexpr (std::is_enum_v<T>) {
      value = json.named<T>(what);
    } else if constexpr (std::is_same_v<T, bool>) {
      value = json.boolean();
    } else if constexpr (std::is_same_v<T, uint64_t>) {
      value = json.seed();
    } else if constexpr (std::is_integral_v<T>) {
      value = json.integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
    } else if constexpr (std::is_same_v<T, double>) {
      value = json.real();
    } else if constexpr (std::is_same_v<T, Axes>) {
      value = json.axes(std::numeric_limits<int>::min(), std::numeric_limits<int>::max());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = json.string();
    } else if constexpr (requires { value.has_value(); }) {
      read(json, what, value.emplace());
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (const auto& [name, member] : json.members()) read(member, what, value[name]);
    } else {
      for (const JsonNode& item : json.items()) read(item, what, value.emplace_back());
    }
  }

 private:
  Fields(const JsonNode* source, Json* target, Digits digits)
      : source_(source), target_(target), digits_(digits) {}

  template <class T>
  Json written(const T& value) const {
    if constexpr (std::is_enum_v<T>) {
      return name_of(value);
    } else if constexpr (std::is_same_v<T, double>) {
      if (digits_ == Digits::whole) return std::llround(value);
      return digits_ == Digits::all ? Json(value) : rounded_json(value);
    } else if constexpr (std::is_same_v<T, Axes>) {
      return value[0] == value[1] && value[1] == value[2] ? Json(value[0]) : Json(axes_text(value));
    } else if constexpr (requires { value.has_value(); }) {
      return written(value.value());
    } else if constexpr (std::is_same_v<T, std::vector<double>>) {
      Json list = Json::array();
      for (const double item : value) list.push_back(written(item));
      return list;
    } else if constexpr (std::is_same_v<T, std::map<std::string, double>>) {
      Json object;
      for (const auto& [name, member] : value) {
        if (std::isfinite(member)) object[name] = written(member);
      }
      return object;
    } else {
      return value;
    }
  }

  const JsonNode* source_ = nullptr;
  Json* target_ = nullptr;
  Digits digits_ = Digits::five;
};

// Throws InputError with the file and the JSON path.
template <class T>
T read_as(const JsonNode& json) {
  T value{};
  Fields::read(json, "value", value);
  return value;
}

}  // namespace lb
