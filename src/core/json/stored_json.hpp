#pragma once

#include <functional>

#include "core/json/json_node.hpp"

// What the program's stored JSON formats share.
namespace lb {

// For writing. All reading goes through JsonNode.
using Json = nlohmann::ordered_json;

class Fields;
template <class T>
concept HasFields = requires(const Fields& fields, T& value) {
  list_fields(fields, value);
};

void write_fields(Json& json, const std::function<void(const Fields&)>& list);

// One line with no line end. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const Json& json);

// With U+FFFD for the bytes that are not UTF-8, as a path may have.
std::string as_utf8(const std::string& bytes);

// An object with a line for each member, and for each entry of a member that holds objects.
std::string json_document(const Json& object);

double to_five_digits(double value);
// Five significant digits; null unless finite.
Json rounded_json(double value);

struct StoredFormat {
  std::string name;      // "result file"
  std::string list_key;  // of the list that every such file has
  int version = 1;
};

// Throws InputError, naming the file, if it is unreadable, malformed, of another format or too new.
JsonNode read_stored_json(const std::filesystem::path& path, const StoredFormat& format);

}  // namespace lb

// Gives `Json json = value` for every struct that lists its fields.
template <lb::HasFields T>
struct nlohmann::adl_serializer<T> {
  static void to_json(lb::Json& json, const T& value) {
    lb::write_fields(json, [&](const lb::Fields& fields) { list_fields(fields, const_cast<T&>(value)); });
  }
};
