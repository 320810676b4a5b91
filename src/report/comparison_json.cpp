#include <nlohmann/json.hpp>

#include "core/result_json.hpp"
#include "report/comparison_report.hpp"

namespace lb::report {
namespace {

constexpr int kVerdictVersion = 1;

Json criteria_json(const stats::Criteria& criteria) {
  Json json;
  json["min_effect"] = rounded_json(criteria.min_effect);
  json["min_effect_us"] = rounded_json(criteria.min_effect_us);
  if (criteria.min_mean_effect) json["min_mean_effect"] = rounded_json(*criteria.min_mean_effect);
  json["false_alarm"] = rounded_json(criteria.false_alarm);
  json["false_pass"] = rounded_json(criteria.false_pass);
  return json;
}

Json judgement_json(const stats::Judgement& one, stats::Method method) {
  Json json;
  json["id"] = one.id;
  json["verdict"] = name_of(one.verdict);
  if (one.base_us != 0 || one.new_us != 0) {
    json["base_us"] = rounded_json(one.base_us);
    json["new_us"] = rounded_json(one.new_us);
  }
  if (one.change && !is_time(one.cost)) {
    json["base_bytes"] = one.base_bytes;
    json["new_bytes"] = one.new_bytes;
    json["ratio"] = rounded_json(one.change->ratio);
    json["limit"] = rounded_json(one.change->limit);
  } else if (one.change) {
    json["ratio"] = rounded_json(one.change->ratio);
    json["interval"] = Json::array({rounded_json(one.change->low), rounded_json(one.change->high)});
    json["limit"] = rounded_json(one.change->limit);
    json["p_slower"] = rounded_json(one.change->p_slower);
    json[method == stats::Method::stored ? "runs" : "pairs"] = one.change->count;
  }
  json["cost"] = name_of(one.cost);
  if (!one.base_config.empty()) json["base_config"] = one.base_config;
  if (!one.new_config.empty()) json["new_config"] = one.new_config;
  if (one.base_numerics != Numerics()) json["base_roundings"] = one.base_numerics;
  if (one.new_numerics != Numerics()) json["new_roundings"] = one.new_numerics;
  if (one.sensitivity) {
    json["noise"] = rounded_json(one.sensitivity->noise);
    json["detectable"] = rounded_json(one.sensitivity->detectable);
  }
  if (!one.note.empty()) json["note"] = one.note;
  if (one.waiver) {
    json["waiver"]["reason"] = one.waiver->reason;
    json["waiver"]["expires"] = one.waiver->expires;
  }
  for (const double us : one.pairs.base_us) json["pairs_us"]["base"].push_back(rounded_json(us));
  for (const double us : one.pairs.new_us) json["pairs_us"]["new"].push_back(rounded_json(us));
  return json;
}

}  // namespace

std::string comparison_json(const stats::Comparison& comparison) {
  Json json;
  json["version"] = kVerdictVersion;
  json["verdict"] = name_of(comparison.overall());
  json["method"] = name_of(comparison.method);
  for (const std::string& name : names_of(stats::Verdict())) {
    json["counts"][name] = comparison.count(*from_name<stats::Verdict>(name));
  }
  json["counts"]["waived"] = comparison.waived();
  json["criteria"] = criteria_json(comparison.criteria);
  json["base"] = comparison.base;
  json["new"] = comparison.candidate;
  json["notes"] = comparison.notes;
  if (comparison.geometric_mean) {
    json["geometric_mean"] = judgement_json(*comparison.geometric_mean, comparison.method);
  }
  Json& cases = json["cases"] = Json::array();
  for (const bool launches : {true, false}) {
    for (const stats::Judgement& one : comparison.cases) {
      if ((one.cost == Cost::time_us) == launches) cases.push_back(judgement_json(one, comparison.method));
    }
  }
  return json_document(json);
}

}  // namespace lb::report
