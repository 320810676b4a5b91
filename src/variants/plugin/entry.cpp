#include "variants/plugin/entry.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <sstream>

#include "core/error.hpp"
#include "core/result.hpp"
#include "core/text.hpp"
#include "variants/plugin/adapter.hpp"

namespace lb::plugin {
namespace {

std::vector<std::string> words_of(const std::string& sentence) {
  std::istringstream words(sentence);
  return {std::istream_iterator<std::string>(words), {}};
}

template <class Enum>
std::vector<Enum> values_of(const char* field, const std::string& sentence) {
  std::vector<Enum> values;
  for (const std::string& word : words_of(sentence)) {
    const std::optional<Enum> value = from_name<Enum>(word);
    if (!value)
      throw InputError(text("{}: \"{}\" is not one of {}", field, word, join(names_of(Enum{}), ", ")));
    values.push_back(*value);
  }
  if (values.empty()) throw InputError(text("{}: is empty", field));
  return values;
}

// Names become parts of ids, which shells and globs must leave alone.
void check_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
  };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) {
    throw InputError(text("the name \"{}\" must be letters, digits, '-' and '_'", name));
  }
}

std::vector<std::string> configs_of(const std::string& sentence) {
  std::vector<std::string> configs = words_of(sentence);
  if (configs.empty()) return {"default"};
  for (const std::string& config : configs) {
    check_name(config);
    if (config == "best" || config == "all") throw InputError(text("configs: \"{}\" is reserved", config));
    if (std::ranges::count(configs, config) > 1)
      throw InputError(text("configs: \"{}\" is repeated", config));
  }
  return configs;
}

}  // namespace

void add_variant(const Description& description, std::shared_ptr<const Entry> entry, VariantList& list) {
  const VariantInfo info{.name = description.name,
                         .device = values_of<DeviceKind>("device", description.device).front(),
                         .summary = description.summary,
                         .ops = values_of<Op>("ops", description.ops),
                         .passes = values_of<Pass>("passes", description.passes),
                         .dtypes = values_of<Dtype>("dtypes", description.dtypes)};
  check_name(info.name);
  // A peer has one name on both devices.
  const auto clashes = [&](const auto& other) {
    return other->info().name == info.name && (description.peer.empty() || other->peer() != description.peer);
  };
  if (info.name == kAutoName || std::ranges::any_of(list, clashes))
    throw InputError(text("there is a variant named {} already", info.name));
  list.push_back(make_variant(std::move(entry), info, configs_of(description.configs), description.peer));
}

}  // namespace lb::plugin
