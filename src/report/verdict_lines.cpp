#include "report/verdict_lines.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/text.hpp"
#include "report/sheets.hpp"

namespace lb::report {
namespace {

using stats::Comparison;
using stats::Judgement;
using stats::Method;
using stats::Verdict;

// In microseconds or bytes.
double base_amount(const Judgement& one) {
  return is_time(one.cost) ? one.base_us : static_cast<double>(one.base_bytes);
}
double new_amount(const Judgement& one) {
  return is_time(one.cost) ? one.new_us : static_cast<double>(one.new_bytes);
}
double amount_moved(const Judgement& one) { return std::abs(new_amount(one) - base_amount(one)); }

// Otherwise a side's 0 means "not measured", and not "no such work".
bool was_judged(const Judgement& one) {
  return one.change || one.verdict == Verdict::regressed || one.verdict == Verdict::improved ||
         one.verdict == Verdict::passed;
}

// A side that did not run has no configuration.
bool changes_config(const Judgement& one) {
  return one.cost == Cost::time_us && one.base_config != one.new_config &&
         (one.change || (!one.base_config.empty() && !one.new_config.empty()));
}

bool launch_changes_roundings(const Judgement& one) {
  return one.cost == Cost::time_us && one.changes_roundings();
}

bool is_notable(const Judgement& one, Method method) {
  return one.verdict != Verdict::passed || changes_config(one) || launch_changes_roundings(one) ||
         (method == Method::calibration && has_interval(one));
}

// Work that left one cost for another can be large for the one and pass in the other.
bool moved_with(const Judgement& passed, const Judgement& notable) {
  constexpr double kFairPart = 0.25;
  if (!ratio_of(notable) || is_time(passed.cost) != is_time(notable.cost)) return false;
  const bool surely_moved =
      has_interval(passed) ? passed.change->low > 1 || passed.change->high < 1 : amount_moved(passed) > 0;
  return surely_moved && amount_moved(passed) >= kFairPart * amount_moved(notable);
}

// The id of the result or network.
std::string_view owner_of_line(const Judgement& one) {
  const std::string ending = line_id("", one.cost);
  return std::string_view(one.id).substr(0, one.id.size() - (one.id.ends_with(ending) ? ending.size() : 0));
}

auto severity_rank(const Judgement* one) {
  const bool passed = one->verdict == Verdict::passed;
  return std::tuple(one->waiver.has_value(), one->verdict,
                    passed ? 0 : -std::abs(std::log(ratio_of(*one).value_or(1))));
}

std::string amount_cell(const Judgement& one, double amount) {
  if (amount <= 0) return was_judged(one) && (!is_time(one.cost) || amount_moved(one) > 0) ? "none" : "";
  if (is_time(one.cost)) return microseconds_cell(amount) + " us";
  std::string digits = text("{:.0f}", amount);
  for (size_t place = digits.size(); place > 3;) digits.insert(place -= 3, ",");
  return digits + " B";
}

std::string change_cell(const Judgement& one) {
  const std::optional<double> ratio = ratio_of(one);
  if (!ratio) return "";
  if (std::isinf(*ratio)) return "new";
  return *ratio == 0 ? "gone" : signed_percent(*ratio);
}

std::string interval_text(const stats::Change& change) {
  return text("{} to {}", signed_percent(change.low), signed_percent(change.high));
}

std::string declared_text(const Numerics& numerics) {
  return numerics == Numerics() ? "none stated" : roundings_text(numerics);
}

std::string remark_on(const Judgement& one) {
  std::vector<std::string> parts;
  if (changes_config(one)) parts.push_back(text("configuration {} -> {}", one.base_config, one.new_config));
  if (!one.note.empty()) parts.push_back(one.note);
  if (one.waiver) parts.push_back(text("waived until {}: {}", one.waiver->expires, one.waiver->reason));
  if (launch_changes_roundings(one)) {
    parts.push_back(
        text("roundings: {} -> {}", declared_text(one.base_numerics), declared_text(one.new_numerics)));
  }
  return join(parts, "; ");
}

}  // namespace

VerdictListing list_verdict(const Comparison& comparison) {
  Judgements findings;
  std::map<std::string_view, Judgements> findings_by_owner;
  for (const Judgement& one : comparison.cases) {
    if (is_notable(one, comparison.method)) findings.push_back(&one);
  }
  std::ranges::stable_sort(findings, {}, severity_rank);
  for (const Judgement* one : findings) findings_by_owner[owner_of_line(*one)].push_back(one);

  VerdictListing listing;
  std::map<std::string_view, Judgements> listed = findings_by_owner;
  for (const Judgement& one : comparison.cases) {
    if (is_notable(one, comparison.method)) continue;
    const std::string_view owner = owner_of_line(one);
    const bool belongs = std::ranges::any_of(
        findings_by_owner[owner], [&](const Judgement* finding) { return moved_with(one, *finding); });
    (belongs ? listed[owner] : listing.plain).push_back(&one);
  }
  for (const Judgement* one : findings) {
    const Judgements& lines = listed[owner_of_line(*one)];
    if (lines.front() == one) listing.notable.insert(listing.notable.end(), lines.begin(), lines.end());
  }
  std::stable_partition(listing.plain.begin(), listing.plain.end(), [](const Judgement* one) {
    return one->cost == Cost::time_us || one->cost == Cost::replayed_us;
  });
  return listing;
}

std::optional<double> ratio_of(const Judgement& one) {
  if (!was_judged(one)) return std::nullopt;
  const double base = base_amount(one), candidate = new_amount(one);
  if (base <= 0 && candidate > 0) return std::numeric_limits<double>::infinity();
  if (base > 0 && (candidate <= 0 || !is_time(one.cost))) return candidate / base;
  if (!is_time(one.cost)) return 1;
  return one.change ? std::optional(one.change->ratio) : std::nullopt;
}

bool has_interval(const Judgement& one) {
  return one.change && one.change->count > 0 && is_time(one.cost) && (one.base_us > 0) == (one.new_us > 0);
}

VerdictCells cells_of(const Judgement& one) {
  VerdictCells cells{.verdict = one.waiver ? "waived" : name_of(one.verdict),
                     .base = amount_cell(one, base_amount(one)),
                     .candidate = amount_cell(one, new_amount(one)),
                     .change = change_cell(one),
                     .remark = remark_on(one)};
  if (!is_time(one.cost) && ratio_of(one)) cells.interval = "exact";
  if (has_interval(one)) cells.interval = interval_text(*one.change);
  if (one.change && one.change->count > 0) cells.count = std::to_string(one.change->count);
  if (one.sensitivity) {
    cells.noise = text("{:.1f}%", 100 * one.sensitivity->noise);
    cells.detectable = text("{:.1f}%", 100 * one.sensitivity->detectable);
  }
  return cells;
}

const char* count_title(const Comparison& comparison) {
  return comparison.method == Method::stored ? "runs" : "pairs";
}

std::string verdict_summary(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const std::string& name : names_of(Verdict())) {
    const int count = comparison.count(*from_name<Verdict>(name));
    if (count > 0) counts.push_back(text("{} {}", count, name));
  }
  if (comparison.waived() > 0) counts.push_back(text("{} waived", comparison.waived()));
  return text("{} ({})", name_of(comparison.overall()), counts.empty() ? "no cases" : join(counts, ", "));
}

std::string mean_sentence(const Comparison& comparison) {
  const std::optional<Judgement>& mean = comparison.geometric_mean;
  if (!mean || !mean->change) return "No time counts toward a geometric mean.";
  return text("Geometric mean: {} ({}), {}.", signed_percent(mean->change->ratio),
              interval_text(*mean->change), name_of(mean->verdict));
}

std::string method_sentence(const Comparison& comparison) {
  const double floor_us = comparison.criteria.min_effect_us;
  const std::string setting =
      text("Base {} against new {} on {}, {} timing; minimum effect {:g}% and {} us.", comparison.base.commit,
           comparison.candidate.commit, comparison.base.device.name, name_of(comparison.base.timing),
           100 * comparison.criteria.min_effect,
           floor_us < 10 ? text("{:.2g}", floor_us) : text("{:.0f}", floor_us));
  if (comparison.method == Method::paired) return setting + " Measured in pairs of fresh processes.";
  if (comparison.method == Method::calibration) {
    return setting +
           " Calibration: 'detectable' is the smallest slowdown that four gates of five catch here.";
  }
  return setting + " Stored results are unpaired, so this verdict is weaker than a gate's.";
}

}  // namespace lb::report
