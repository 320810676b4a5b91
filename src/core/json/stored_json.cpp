#include "core/json/stored_json.hpp"

#include <cmath>
#include <cstdlib>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json/fields.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr int64_t kStoredBytes = int64_t{1} << 30;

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

void write_fields(Json& json, const std::function<void(const Fields&)>& list) { list(Fields(json)); }

std::string json_line(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string as_utf8(const std::string& bytes) { return JsonNode::parse(json_line(bytes), "").string(); }

std::string json_document(const Json& object) {
  std::vector<std::string> members;
  for (auto member = object.begin(); member != object.end(); ++member) {
    const bool holds_objects = member->is_structured() && !member->empty() && member->front().is_object();
    members.push_back(member_prefix(member.key()) +
                      (holds_objects ? entry_lines(*member) : json_line(*member)));
  }
  return "{\n " + join(members, ",\n ") + "\n}\n";
}

double to_five_digits(double value) { return std::strtod(text("{:.5g}", value).c_str(), nullptr); }

Json rounded_json(double value) {
  if (!std::isfinite(value)) return nullptr;
  const double rounded = to_five_digits(value);
  if (rounded == std::trunc(rounded) && std::abs(rounded) < 1e15) return static_cast<int64_t>(rounded);
  return rounded;
}

JsonNode read_stored_json(const std::filesystem::path& path, const StoredFormat& format) {
  JsonNode root = JsonNode::parse(read_file(path, kStoredBytes), path.string());
  if (root.is_object()) check_version(root, format.version);
  if (!root.is_object() || !root.find(format.list_key)) {
    throw InputError(
        text(R"({}: not a {}: it has no "{}" list)", path.string(), format.name, format.list_key));
  }
  return root;
}

}  // namespace lb
