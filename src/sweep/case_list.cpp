#include "sweep/case_list.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

constexpr size_t kMostSelections = 256;

std::vector<std::string> strings_or(const std::optional<JsonNode>& node, const std::string& fallback) {
  if (!node) return {fallback};
  std::vector<std::string> strings;
  for (const JsonNode& value : node->values()) {
    check_name(value, value.string());
    strings.push_back(value.string());
  }
  return strings;
}

void limit_selections(const JsonNode& where, size_t count) {
  if (count <= kMostSelections) return;
  where.fail(text("more than the limit of {} pairs of variants and configs on one case", kMostSelections));
}

}  // namespace

const std::string& KnownNames::cloud(const JsonNode& value) const {
  if (!clouds.contains(value.string()))
    value.fail_unknown("cloud", value.string(), {clouds.begin(), clouds.end()});
  return value.string();
}

std::vector<Selection> KnownNames::selections(const JsonNode& object) const {
  const std::optional<JsonNode> typed = object.find("variants");
  const std::vector<std::string> patterns = strings_or(typed, Selection{}.variants);
  const std::vector<std::string> configs = strings_or(object.find("configs"), kBestConfig);
  limit_selections(object, patterns.size() * configs.size());
  if (typed && !variants.empty()) {
    for (const JsonNode& pattern : typed->values()) {
      const auto matches = [&](const std::string& name) { return glob_matches(pattern.string(), name); };
      if (std::none_of(variants.begin(), variants.end(), matches)) {
        pattern.fail_unknown("variant", pattern.string(), variants);
      }
    }
  }
  std::vector<Selection> selections;
  for (const std::string& pattern : patterns) {
    for (const std::string& config : configs) selections.push_back({pattern, config});
  }
  return selections;
}

void CaseBudget::spend(const JsonNode& where, const std::vector<size_t>& factors) {
  double product = 1;
  for (const size_t factor : factors) product *= static_cast<double>(factor);
  spent_ += product;
  if (spent_ > limits::kCases) {
    where.fail(text("this brings the sweep to {:.0f} cases, past the limit of {}", spent_, limits::kCases));
  }
}

void CaseList::add(const JsonNode& where, Case one) {
  const auto [entry, is_new] = index_.emplace(one.id, cases_.size());
  if (is_new) {
    cases_.push_back(std::move(one));
    return;
  }
  Case& known = cases_[entry->second];
  if (known.layer != one.layer || known.input != one.input || known.network != one.network) {
    where.fail(text("two different cases get the id {}; rename a cloud or a layer", one.id));
  }
  for (Selection& selection : one.selections) {
    if (std::find(known.selections.begin(), known.selections.end(), selection) == known.selections.end()) {
      known.selections.push_back(std::move(selection));
    }
  }
  limit_selections(where, known.selections.size());
}

void check_name(const JsonNode& where, const std::string& name) {
  constexpr size_t kLongest = 200;
  if (name.empty()) where.fail("the name is empty");
  if (name.size() > kLongest) where.fail(text("the name is longer than the limit of {} bytes", kLongest));
}

Layer row_step(const Layer& layer) {
  return {.channels_in = 1,
          .channels_out = 1,
          .dtype = Dtype::fp32,
          .window = layer.window,
          .op = Op::map,
          .support = layer.support};
}

}  // namespace lb
