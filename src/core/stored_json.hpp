#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// What the program's stored JSON formats share.
namespace lb {

using Json = nlohmann::ordered_json;

// Throws InputError if the text is malformed or nested past the limit.
Json parse_json(std::string_view bytes);

// One line with no line end. Bytes that are not UTF-8 become U+FFFD.
std::string json_line(const Json& json);

// An object with a line for each member, and for each entry of a member that holds objects.
std::string json_document(const Json& object);

// Five significant digits; null unless finite.
Json rounded_json(double value);

// Runs `read`, and puts `place` before the message of any InputError or JSON error.
void reading(const std::string& place, const std::function<void()>& read);

struct StoredFormat {
  std::string name;      // "result file"
  std::string list_key;  // of the list that every such file has
  int version = 1;
};

// Throws InputError, naming the file, if it is unreadable, malformed, of another format or too new.
Json read_stored_json(const std::filesystem::path& path, const StoredFormat& format);

}  // namespace lb
