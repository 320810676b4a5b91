#include "stats/waivers.hpp"

#include <chrono>

#include "core/json/json_node.hpp"
#include "core/text.hpp"

namespace lb::stats {
namespace {

bool is_calendar_date(const std::string& typed) {
  if (!glob_matches("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]", typed)) return false;
  using namespace std::chrono;
  return (year(std::stoi(typed)) / std::stoi(typed.substr(5)) / std::stoi(typed.substr(8))).ok();
}

Waiver parse_waiver(const JsonNode& entry) {
  entry.allow_keys({"id", "reason", "expires", "up_to_percent"});
  Waiver waiver{entry.at("id").string(), entry.at("reason").string(), entry.at("expires").string()};
  if (waiver.reason.find_first_not_of(" \t\r\n") == std::string::npos) {
    entry.at("reason").fail("say why the slowdown is accepted");
  }
  if (!is_calendar_date(waiver.expires)) {
    entry.at("expires").fail(quoted_word(waiver.expires) + " is not a date of the form YYYY-MM-DD");
  }
  if (const std::optional<JsonNode> percent = entry.find("up_to_percent")) {
    if (percent->real() <= 0) percent->fail("must be above 0");
    waiver.up_to = percent->real() / 100;
  }
  return waiver;
}

bool waiver_names(const Waiver& waiver, const Judgement& one) {
  return glob_matches(waiver.pattern, one.id) || glob_matches(waiver.pattern, one.case_id);
}

bool waiver_excuses(const Waiver& waiver, const Judgement& one) {
  if (one.verdict == Verdict::missing) return !waiver.up_to;
  if (one.verdict != Verdict::regressed && one.verdict != Verdict::inconclusive) return false;
  return !waiver.up_to || (one.change && one.change->ratio <= 1 + *waiver.up_to);
}

}  // namespace

std::vector<Waiver> read_waivers(const std::filesystem::path& path) {
  constexpr int kWaiversVersion = 1;
  const JsonNode root = JsonNode::load(path);
  check_version(root, kWaiversVersion);
  root.allow_keys({"version", "waivers"});
  std::vector<Waiver> waivers;
  for (const JsonNode& entry : root.at("waivers").items()) waivers.push_back(parse_waiver(entry));
  return waivers;
}

std::string today_in_utc() {
  using namespace std::chrono;
  const year_month_day date(floor<days>(system_clock::now()));
  return text("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
              static_cast<unsigned>(date.day()));
}

void apply_waivers(Comparison& comparison) {
  for (const Waiver& waiver : comparison.criteria.waivers) {
    if (waiver.expires < comparison.criteria.today) {
      comparison.notes.push_back(text("The waiver for {} expired on {}.", waiver.pattern, waiver.expires));
      continue;
    }
    bool matched = false;
    for (Judgement& one : comparison.cases) {
      if (!waiver_names(waiver, one)) continue;
      matched = true;
      if (!one.waiver && waiver_excuses(waiver, one)) one.waiver = waiver;
    }
    if (!matched) comparison.notes.push_back(text("The waiver for {} matches no case.", waiver.pattern));
  }
}

}  // namespace lb::stats
