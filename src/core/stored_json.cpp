#include "core/stored_json.hpp"

#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr int64_t kStoredBytes = int64_t{1} << 30;

// Copying a value recurses, so depth is bounded before anything is built.
void check_bracket_depth(std::string_view bytes) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char letter = bytes[i];
    if (letter == '\\') ++i;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > limits::kNesting) {
      throw InputError(text("nested deeper than the limit of {}", limits::kNesting));
    }
  }
}

// The library's message without its "[json.exception...] " tag.
std::string cause_of(const Json::exception& error) {
  const std::string message = error.what();
  return message.substr(message.find("] ") + 2);
}

std::string member_prefix(const std::string& key) { return json_line(key) + ": "; }

std::string entry_lines(const Json& container) {
  std::vector<std::string> lines;
  for (auto entry = container.begin(); entry != container.end(); ++entry) {
    lines.push_back((container.is_object() ? member_prefix(entry.key()) : "") + json_line(*entry));
  }
  const std::string body = "\n  " + join(lines, ",\n  ") + "\n ";
  return container.is_object() ? "{" + body + "}" : "[" + body + "]";
}

}  // namespace

Json parse_json(std::string_view bytes) {
  check_bracket_depth(bytes);
  try {
    return Json::parse(bytes);
  } catch (const Json::exception& error) {
    throw InputError("not valid JSON: " + cause_of(error));
  }
}

std::string json_line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string json_document(const Json& object) {
  std::vector<std::string> members;
  for (auto member = object.begin(); member != object.end(); ++member) {
    const bool holds_objects = member->is_structured() && !member->empty() && member->front().is_object();
    members.push_back(member_prefix(member.key()) +
                      (holds_objects ? entry_lines(*member) : json_line(*member)));
  }
  return "{\n " + join(members, ",\n ") + "\n}\n";
}

Json rounded_json(double value) {
  if (!std::isfinite(value)) return nullptr;
  const double rounded = std::strtod(text("{:.5g}", value).c_str(), nullptr);
  if (rounded == std::trunc(rounded) && std::abs(rounded) < 1e15) return static_cast<int64_t>(rounded);
  return rounded;
}

void reading(const std::string& place, const std::function<void()>& read) {
  try {
    read();
  } catch (const InputError& error) {
    throw InputError(text("{}: {}", place, error.what()));
  } catch (const Json::exception& error) {
    throw InputError(text("{}: {}", place, cause_of(error)));
  }
}

Json read_stored_json(const std::filesystem::path& path, const StoredFormat& format) {
  const std::string bytes = read_file(path, kStoredBytes);
  Json json;
  reading(path.string(), [&] {
    json = parse_json(bytes);
    const bool versioned = json.contains("version") && json["version"].is_number_integer();
    if (versioned && json["version"].get<int64_t>() > format.version) {
      throw InputError(text("version {} is newer than this latticebench, which reads a {} of version {}",
                            json_line(json["version"]), format.name, format.version));
    }
    if (!json.contains(format.list_key) || !json[format.list_key].is_array()) {
      throw InputError(text(R"(not a {}: it has no "{}" list)", format.name, format.list_key));
    }
    if (!versioned || json["version"].get<int64_t>() < 1) {
      throw InputError(text(R"(a {} needs "version": {})", format.name, format.version));
    }
  });
  return json;
}

}  // namespace lb
