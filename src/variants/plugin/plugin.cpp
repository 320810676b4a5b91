#include "variants/plugin/plugin.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "core/error.hpp"
#include "core/result.hpp"
#include "core/text.hpp"
#include "variants/plugin/adapter.hpp"

namespace lb {
namespace {

std::vector<std::string> words_of(const char* sentence) {
  std::istringstream words(sentence != nullptr ? sentence : "");
  return {std::istream_iterator<std::string>(words), {}};
}

template <class Enum>
std::vector<Enum> values_of(const char* field, const char* sentence) {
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

std::vector<std::string> configs_of(const lb_variant& entry) {
  std::vector<std::string> configs = words_of(entry.configs);
  if (configs.empty()) return {"default"};
  for (const std::string& config : configs) {
    check_name(config);
    if (config == "best" || config == "all") throw InputError(text("configs: \"{}\" is reserved", config));
    if (std::ranges::count(configs, config) > 1)
      throw InputError(text("configs: \"{}\" is repeated", config));
  }
  return configs;
}

void add_variant(const lb_variant& entry, VariantList& list) {
  const VariantInfo info{.name = entry.name != nullptr ? entry.name : "",
                         .device = values_of<DeviceKind>("device", entry.device).front(),
                         .summary = entry.summary != nullptr ? entry.summary : "",
                         .ops = values_of<Op>("ops", entry.ops),
                         .passes = values_of<Pass>("passes", entry.passes),
                         .dtypes = values_of<Dtype>("dtypes", entry.dtypes)};
  check_name(info.name);
  if (info.name == kAutoName ||
      std::ranges::any_of(list, [&](const auto& other) { return other->info().name == info.name; })) {
    throw InputError(text("there is a variant named {} already", info.name));
  }
  for (const Op op : info.ops) {
    const Layer layer = bare_layer(op);
    if (!layer.is_conv() && !layer.is_local_pool() && !layer.is_global_pool()) {
      throw InputError(text("ops: a plug-in can add convolutions and pools, but not {}", name_of(op)));
    }
  }
  if (entry.plan == nullptr || entry.launch == nullptr) throw InputError("plan and launch must not be null");
  list.push_back(plugin::make_variant(entry, info, configs_of(entry)));
}

const lb_plugin& open_plugin(const std::string& path) {
  // dlopen would look for a name without a slash in the system's folders only.
  const std::string file = std::filesystem::absolute(path.empty() ? "." : path);
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError(text("--plugin: cannot load {}", dlerror()));
  const auto describe =
      reinterpret_cast<decltype(&latticebench_plugin)>(dlsym(library, "latticebench_plugin"));
  const lb_plugin* const found = describe != nullptr ? describe() : nullptr;
  if (found == nullptr) throw InputError(text("{}: not a plug-in: it lacks latticebench_plugin()", path));
  if (found->version != LB_PLUGIN_VERSION) {
    throw InputError(text("{}: built against version {} of plugin.h, and this build needs version {}", path,
                          found->version, LB_PLUGIN_VERSION));
  }
  if (found->variant_count <= 0 || found->variants == nullptr)
    throw InputError(text("{}: has no variants", path));
  return *found;
}

}  // namespace

void add_plugin_variants(const std::string& path, VariantList& list) {
  const lb_plugin& found = open_plugin(path);
  for (int i = 0; i < found.variant_count; ++i) {
    try {
      add_variant(found.variants[i], list);
    } catch (const InputError& error) {
      throw InputError(text("{}: variant {}: {}", path, i, error.what()));
    }
  }
}

}  // namespace lb
