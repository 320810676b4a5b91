#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/layer.hpp"
#include "core/names.hpp"

namespace lb {

// A value in a JSON file or message. Every complaint is an InputError with the file and the JSON path.
class JsonNode {
 public:
  // Takes comments. Refuses repeated keys, and a file past the limits on size and nesting.
  static JsonNode load(const std::filesystem::path& file);
  static JsonNode parse(std::string_view bytes, const std::string& file);

  std::string complaint(const std::string& cause) const;
  [[noreturn]] void fail(const std::string& cause) const;
  // "unknown <what>", with the nearest of the known names.
  [[noreturn]] void fail_unknown(const std::string& what, const std::string& word,
                                 const std::vector<std::string>& known) const;

  bool is_null() const;
  bool is_string() const;
  bool is_list() const;
  bool is_object() const;

  bool boolean() const;
  int64_t integer(int64_t low, int64_t high) const;
  uint64_t seed() const;
  double real() const;
  const std::string& string() const;
  // One number, or three like "3x3x1".
  Axes axes(int low, int high) const;
  // The index of this string among the names.
  size_t one_of(const std::string& what, const std::vector<std::string>& names) const;
  template <class Enum>
  Enum named(const std::string& what) const {
    return static_cast<Enum>(one_of(what, names_of(Enum{})));
  }

  std::vector<JsonNode> items() const;
  std::vector<JsonNode> items(size_t count) const;
  // A list's items, of which there must be one or more, or else the value itself.
  std::vector<JsonNode> values() const;

  std::vector<std::pair<std::string, JsonNode>> members() const;
  void allow_keys(const std::vector<std::string>& known) const;
  std::optional<JsonNode> find(const std::string& key) const;
  JsonNode at(const std::string& key) const;

 private:
  struct Document;
  JsonNode(std::shared_ptr<const Document> document, const nlohmann::json* value, std::string path);
  void expect(bool found, const std::string& kind) const;

  std::shared_ptr<const Document> document_;
  const nlohmann::json* value_;
  std::string path_;
};

// In double quotes, with control characters escaped and a long text cut short.
std::string quoted_word(const std::string& word);

// Refuses a `version` newer than this program's; none at all is taken as 1.
void check_version(const JsonNode& root, int newest);

}  // namespace lb
