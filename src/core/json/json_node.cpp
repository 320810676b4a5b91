#include "core/json/json_node.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

using nlohmann::json;

std::string short_ascii(const json& value) {
  constexpr size_t kLongest = 80;
  const std::string dumped = value.dump(-1, ' ', true, json::error_handler_t::replace);
  return dumped.size() <= kLongest ? dumped : dumped.substr(0, kLongest) + "...";
}

std::string member_path(const std::string& parent, const std::string& key) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  constexpr size_t kLongestPlain = 80;
  if (key.empty() || key.size() > kLongestPlain || !std::all_of(key.begin(), key.end(), is_plain)) {
    return text("{}[{}]", parent, quoted_word(key));
  }
  return text("{}.{}", parent, key);
}

// Finds what the library's own parser lets through: repeated keys and deep nesting.
class StrictnessCheck : public json::json_sax_t {
 public:
  const std::string& complaint() const { return complaint_; }

  bool null() override { return count_item(); }
  bool boolean(bool /*value*/) override { return count_item(); }
  bool number_integer(int64_t /*value*/) override { return count_item(); }
  bool number_unsigned(uint64_t /*value*/) override { return count_item(); }
  bool number_float(double /*value*/, const std::string& /*typed*/) override { return count_item(); }
  bool string(std::string& /*value*/) override { return count_item(); }
  bool binary(json::binary_t& /*value*/) override { return count_item(); }
  bool start_object(size_t /*size*/) override { return open(false); }
  bool start_array(size_t /*size*/) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    scopes_.back().key = name;
    return scopes_.back().keys.insert(name).second || refuse(path() + ": the key is given twice");
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const json::exception& error) override {
    constexpr size_t kLongest = 300;
    const std::string message = error.what();
    return refuse("not valid JSON:" + message.substr(message.find(']') + 1, kLongest));
  }

 private:
  struct Scope {
    bool is_list = false;
    int64_t items = 0;
    std::string key;
    std::set<std::string> keys;
  };

  bool count_item() {
    if (!scopes_.empty()) ++scopes_.back().items;
    return true;
  }
  bool open(bool is_list) {
    count_item();
    scopes_.push_back({.is_list = is_list});
    return std::ssize(scopes_) <= limits::kNesting ||
           refuse(text("nested deeper than the limit of {} levels", limits::kNesting));
  }
  bool close() {
    scopes_.pop_back();
    return true;
  }
  bool refuse(std::string complaint) {
    complaint_ = std::move(complaint);
    return false;
  }
  std::string path() const {
    std::string path = "$";
    for (const Scope& scope : scopes_) {
      path = scope.is_list ? text("{}[{}]", path, scope.items - 1) : member_path(path, scope.key);
    }
    return path;
  }

  std::vector<Scope> scopes_;
  std::string complaint_;
};

}  // namespace

struct JsonNode::Document {  // NOLINT(bugprone-exception-escape): the library's destructor allocates
  std::string file;
  json root;
};

JsonNode::JsonNode(std::shared_ptr<const Document> document, const json* value, std::string path)
    : document_(std::move(document)), value_(value), path_(std::move(path)) {}

JsonNode JsonNode::load(const std::filesystem::path& file) {
  return parse(read_file(file, limits::kSweepBytes), file.string());
}

JsonNode JsonNode::parse(std::string_view bytes, const std::string& file) {
  StrictnessCheck check;
  if (!json::sax_parse(bytes, &check, json::input_format_t::json, /*strict=*/true,
                       /*ignore_comments=*/true)) {
    throw InputError(text("{}: {}", file, check.complaint()));
  }
  const auto document = std::make_shared<const Document>(
      Document{file, json::parse(bytes, nullptr, true, /*ignore_comments=*/true)});
  return {document, &document->root, "$"};
}

std::string JsonNode::complaint(const std::string& cause) const {
  return text("{}: {}: {}", document_->file, path_, cause);
}

void JsonNode::fail(const std::string& cause) const { throw InputError(complaint(cause)); }

void JsonNode::fail_unknown(const std::string& what, const std::string& word,
                            const std::vector<std::string>& known) const {
  const std::optional<std::string> nearest = nearest_name(word, known);
  fail(text("unknown {} {}{}", what, quoted_word(word),
            nearest ? text("; did you mean {}?", quoted_word(*nearest)) : ""));
}

void JsonNode::expect(bool found, const std::string& kind) const {
  if (!found) fail(text("expected {}, found {}", kind, short_ascii(*value_)));
}

bool JsonNode::is_null() const { return value_->is_null(); }
bool JsonNode::is_string() const { return value_->is_string(); }
bool JsonNode::is_list() const { return value_->is_array(); }
bool JsonNode::is_object() const { return value_->is_object(); }

bool JsonNode::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

int64_t JsonNode::integer(int64_t low, int64_t high) const {
  // So that 1e6 and 3.0 are whole numbers too. A long double holds every int64_t exactly.
  const long double number = value_->is_number() ? value_->get<long double>() : std::nanl("");
  if (number != std::floor(number) || number < low || number > high) {
    expect(false, text("a whole number from {} to the limit of {}", low, high));
  }
  return static_cast<int64_t>(number);
}

uint64_t JsonNode::seed() const {
  expect(value_->is_number_unsigned(), "a whole number from 0 to 2^64 - 1");
  return value_->get<uint64_t>();
}

double JsonNode::real() const {
  expect(value_->is_number(), "a number");
  return value_->get<double>();
}

const std::string& JsonNode::string() const {
  expect(value_->is_string(), "a string");
  return value_->get_ref<const std::string&>();
}

Axes JsonNode::axes(int low, int high) const {
  if (is_list()) fail(R"(a value per axis is written like "3x3x1")");
  const std::vector<int> numbers = is_string() ? separated_numbers(string(), "x", low, high)
                                               : std::vector{static_cast<int>(integer(low, high))};
  if (numbers.size() == 1) return {numbers[0], numbers[0], numbers[0]};
  if (numbers.size() != 3) {
    fail(text(R"(expected one number or three, like "3x3x1", from {} to the limit of {}; found {})", low,
              high, quoted_word(string())));
  }
  return {numbers[0], numbers[1], numbers[2]};
}

size_t JsonNode::one_of(const std::string& what, const std::vector<std::string>& names) const {
  const auto found = std::find(names.begin(), names.end(), string());
  if (found == names.end()) fail_unknown(what, string(), names);
  return static_cast<size_t>(found - names.begin());
}

std::vector<JsonNode> JsonNode::items() const {
  expect(is_list(), "a list");
  std::vector<JsonNode> items;
  items.reserve(value_->size());
  for (const json& item : *value_) {
    items.push_back({document_, &item, text("{}[{}]", path_, items.size())});
  }
  return items;
}

std::vector<JsonNode> JsonNode::items(size_t count) const {
  if (!is_list() || value_->size() != count) expect(false, text("a list of {}", count));
  return items();
}

std::vector<JsonNode> JsonNode::values() const {
  if (!is_list()) return {*this};
  if (value_->empty()) fail("the list is empty");
  if (static_cast<int64_t>(value_->size()) > limits::kCases) {
    fail(text("the list is longer than the limit of {}", limits::kCases));
  }
  return items();
}

std::vector<std::pair<std::string, JsonNode>> JsonNode::members() const {
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string, JsonNode>> members;
  for (const auto& [key, value] : value_->get_ref<const json::object_t&>()) {
    members.emplace_back(key, JsonNode(document_, &value, member_path(path_, key)));
  }
  return members;
}

void JsonNode::allow_keys(const std::vector<std::string>& known) const {
  for (const auto& [key, value] : members()) {
    if (std::find(known.begin(), known.end(), key) == known.end()) value.fail_unknown("key", key, known);
  }
}

std::optional<JsonNode> JsonNode::find(const std::string& key) const {
  if (!value_->is_object()) expect(false, "an object");
  const auto found = value_->find(key);
  if (found == value_->end()) return std::nullopt;
  return JsonNode(document_, &*found, member_path(path_, key));
}

JsonNode JsonNode::at(const std::string& key) const {
  std::optional<JsonNode> found = find(key);
  if (!found) fail(text("the key \"{}\" is missing", key));
  return std::move(*found);
}

std::string quoted_word(const std::string& word) { return short_ascii(json(word)); }

void check_version(const JsonNode& root, int newest) {
  const std::optional<JsonNode> version = root.find("version");
  if (version && version->integer(1, std::numeric_limits<int>::max()) > newest) {
    version->fail(text("this file needs a newer latticebench: this one reads version {}", newest));
  }
}

}  // namespace lb
