#include "run/provenance.hpp"

#include "cloud/source_file.hpp"
#include "core/error.hpp"
#include "core/json/fields.hpp"
#include "core/text.hpp"

namespace lb::run {
namespace {

constexpr size_t kMostLabels = 100, kLongestKey = 200, kLongestValue = 4000;

std::pair<std::string, std::string> parse_label(const std::string& typed) {
  constexpr size_t kLongestQuoted = 60;
  const auto refusal = [&](const std::string& cause) {
    return InputError(text("--label {}{}: {}", json_line(typed.substr(0, kLongestQuoted)),
                           typed.size() > kLongestQuoted ? "..." : "", cause));
  };
  const size_t equals = typed.find('=');
  if (equals == std::string::npos) throw refusal("expected KEY=VALUE, such as branch=main");
  std::string key = typed.substr(0, equals), value = typed.substr(equals + 1);
  if (key.find_first_not_of(" \t") == std::string::npos) throw refusal("the key is empty");
  if (key.size() > kLongestKey) throw refusal(text("the key is past the limit of {} bytes", kLongestKey));
  if (value.size() > kLongestValue)
    throw refusal(text("the value is past the limit of {} bytes", kLongestValue));
  if (as_utf8(typed) != typed) throw refusal("the text is not UTF-8");
  return {std::move(key), std::move(value)};
}

SourceFile source_or_name(const std::filesystem::path& path) {
  try {
    return source_file(path);
  } catch (const InputError&) {
    return {(path.has_filename() ? path : path.parent_path()).filename()};
  }
}

}  // namespace

std::map<std::string, std::string> parse_labels(const std::vector<std::string>& typed) {
  if (typed.size() > kMostLabels) throw InputError(text("--label: more than the limit of {}", kMostLabels));
  std::map<std::string, std::string> labels;
  for (const std::string& one : typed) {
    const auto [label, is_new] = labels.insert(parse_label(one));
    if (!is_new) throw InputError(text("--label: the key {} is given twice", json_line(label->first)));
  }
  return labels;
}

void add_sources(Environment& environment, const std::vector<std::string>& plugins,
                 const std::string& tuning) {
  for (const std::string& plugin : plugins) environment.plugins.push_back(source_or_name(plugin));
  if (!tuning.empty()) environment.tuning = source_or_name(tuning);
}

}  // namespace lb::run
