#include "stats/waivers.hpp"

#include <algorithm>
#include <chrono>

#include "core/fields_json.hpp"

namespace lb::stats {
namespace {

bool is_calendar_date(const std::string& typed) {
  if (!glob_matches("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]", typed)) return false;
  using namespace std::chrono;
  return (year(std::stoi(typed)) / std::stoi(typed.substr(5)) / std::stoi(typed.substr(8))).ok();
}

Waiver parse_waiver(const Json& json) {
  Waiver waiver;
  read_optional(json, "up_to_percent", waiver.up_to);
  const std::vector<std::string> known{"id", "reason", "expires", "up_to_percent"};
  for (const auto& member : json.items()) {
    if (std::find(known.begin(), known.end(), member.key()) != known.end()) continue;
    throw InputError(text(R"(unknown key {}; did you mean "{}"?)", json_line(member.key()),
                          *nearest_name(member.key(), known)));
  }
  read_required(json, "id", waiver.pattern);
  read_required(json, "reason", waiver.reason);
  read_required(json, "expires", waiver.expires);
  if (waiver.reason.find_first_not_of(" \t\r\n") == std::string::npos) {
    throw InputError("reason: say why the slowdown is accepted");
  }
  if (!is_calendar_date(waiver.expires)) {
    throw InputError(text("expires: {} is not a date of the form YYYY-MM-DD", json_line(waiver.expires)));
  }
  if (waiver.up_to && *waiver.up_to <= 0) throw InputError("up_to_percent: must be above 0");
  if (waiver.up_to) *waiver.up_to /= 100;
  return waiver;
}

bool waiver_names(const Waiver& waiver, const Judgement& one) {
  return glob_matches(waiver.pattern, one.id) || glob_matches(waiver.pattern, one.case_id);
}

bool waiver_excuses(const Waiver& waiver, const Judgement& one) {
  if (one.verdict == Verdict::missing) return !waiver.up_to;
  if (one.verdict != Verdict::regressed && one.verdict != Verdict::inconclusive) return false;
  return !waiver.up_to || !one.change || one.change->ratio <= 1 + *waiver.up_to;
}

}  // namespace

std::vector<Waiver> read_waivers(const std::filesystem::path& path) {
  const Json json = read_stored_json(path, {"waiver file", "waivers", 1});
  std::vector<Waiver> waivers;
  for (const Json& entry : json["waivers"]) {
    reading(text("{}: waivers[{}]", path.string(), waivers.size()),
            [&] { waivers.push_back(parse_waiver(entry)); });
  }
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
