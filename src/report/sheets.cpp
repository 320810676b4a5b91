#include "report/sheets.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "stats/matching.hpp"

namespace lb::report {
namespace {

std::string times_as_long(double time_us, double unit_us) {
  return time_us > 0 && unit_us > 0 ? text("{:.2f}×", time_us / unit_us) : "";
}

std::string gigaflops(const Result& result) {
  return shown_us(result) > 0 ? figure(result.useful_flop / shown_us(result) / 1e3) : "";
}

// With several runs, a first column tells them apart.
template <class AddRows>
Sheet sheet_of_runs(const Runs& runs, std::vector<Column> columns, AddRows add_rows) {
  Sheet sheet{std::move(columns)};
  if (runs.size() > 1) sheet.columns.insert(sheet.columns.begin(), {"file"});
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    add_rows(run->file, [&](std::vector<std::string> row) {
      if (runs.size() > 1) row.insert(row.begin(), run->name);
      sheet.rows.push_back(std::move(row));
    });
  }
  return sheet;
}

std::string marked_variant(const Result& result) {
  return result.variant + (result.disturbed ? " (disturbed)" : "");
}

std::vector<std::string> result_row(const Result& result) {
  const double time = shown_us(result);
  const bool throttled = time > 0 && result.time_us->throttled_samples > 0;
  return {result.variant.empty() ? result.case_id : result.case_id + "/" + result.variant,
          result.config,
          name_of(result.status),
          figure(time),
          time > 0 ? text("{:.1f}%", 100 * result.time_us->spread / time) : "",
          times_as_long(time, result.floor_us),
          gigaflops(result),
          figure(result.schedule_us),
          figure(result.pack_us),
          result.error ? text("{:.1e}", result.error->max_abs) : "",
          result.error ? text("{:.2f}", result.error->bound_ratio) : "",
          roundings_text(result.numerics),
          result.reason + (throttled ? " (throttled)" : "") + (result.disturbed ? " (disturbed)" : "")};
}

}  // namespace

Sheet without_empty_columns(Sheet sheet) {
  for (auto column = std::ssize(sheet.columns); column-- > 0;) {
    if (!std::ranges::all_of(sheet.rows, [&](const auto& row) { return row[column].empty(); })) continue;
    sheet.columns.erase(sheet.columns.begin() + column);
    for (std::vector<std::string>& row : sheet.rows) row.erase(row.begin() + column);
  }
  return sheet;
}

Sheet failure_sheet(const Runs& runs) {
  return sheet_of_runs(runs, {{"result"}, {"status"}, {"reason"}}, [](const ResultFile& file, auto add) {
    if (file.results.empty()) add({"", "no results", ""});
    for (const Contest& contest : contests_of(file)) {
      if (contest.is_uncovered()) add({contest.case_id, "no variant ran", contest.entrants.front()->reason});
      for (const Result* result : contest.entrants) {
        if (!is_fault(result->status) && result->status != Status::out_of_memory) continue;
        add({result->id, name_of(result->status), result->reason});
      }
    }
    for (const NetworkTotal& network : file.networks) {
      if (network.replayed_us == 0) add({network_title(network), "the replay failed", ""});
    }
  });
}

Sheet winner_sheet(const std::vector<Contest>& contests) {
  Sheet sheet{{{"case"},
               {"rows", true},
               {"winner"},
               {"config"},
               {"time µs", true},
               {"of floor", true},
               {"GFLOP/s", true},
               {"runner-up"},
               {"of winner", true}}};
  for (const Contest& contest : contests) {
    if (contest.winner == nullptr) continue;
    const Result& best = *contest.winner;
    const Result* next = contest.runner_up;
    sheet.rows.push_back({contest.case_id, std::to_string(best.rows_in), marked_variant(best), best.config,
                          figure(median_us(best)), times_as_long(median_us(best), best.floor_us),
                          gigaflops(best), next != nullptr ? marked_variant(*next) : "",
                          next != nullptr ? times_as_long(contest_us(*next), contest_us(best)) : ""});
  }
  return sheet;
}

Sheet unchecked_sheet(const std::vector<Contest>& contests) {
  Sheet sheet{{{"case"}, {"fastest"}, {"config"}, {"time µs", true}}};
  for (const Contest& contest : contests) {
    const Result* fastest = fastest_of(contest.entrants, nullptr, shown_contest_us);
    if (fastest == nullptr || fastest->status != Status::unchecked) continue;
    sheet.rows.push_back(
        {contest.case_id, marked_variant(*fastest), fastest->config, figure(shown_us(*fastest))});
  }
  return sheet;
}

Sheet rounding_sheet(const ResultFile& file) {
  std::map<std::pair<std::string, std::string>, int> counts;
  for (const Result& result : file.results) {
    if (result.numerics != Numerics()) ++counts[{result.variant, roundings_text(result.numerics)}];
  }
  Sheet sheet{{{"variant"}, {"roundings"}, {"results", true}}};
  for (const auto& [kind, count] : counts)
    sheet.rows.push_back({kind.first, kind.second, std::to_string(count)});
  return sheet;
}

Sheet disturbed_sheet(const Runs& runs) {
  return sheet_of_runs(runs, {{"result"}, {"read as µs", true}}, [](const ResultFile& file, auto add) {
    for (const Result& result : file.results) {
      if (result.disturbed) add({result.id, figure(shown_us(result))});
    }
    for (const NetworkTotal& network : file.networks) {
      if (network.disturbed) add({network_title(network), figure(network.replayed_us)});
    }
  });
}

Sheet provenance_sheet(const Runs& runs) {
  return without_empty_columns(
      sheet_of_runs(runs, {{"what"}, {"name"}, {"digest"}}, [](const ResultFile& file, auto add) {
        const Environment& environment = file.environment;
        for (const auto& [key, value] : environment.labels) add({"label", text("{}={}", key, value), ""});
        for (const SourceFile& plugin : environment.plugins) add({"plug-in", plugin.name, plugin.digest});
        if (environment.tuning) add({"tuning table", environment.tuning->name, environment.tuning->digest});
        for (const auto& [name, cloud] : file.clouds) {
          for (const SourceFile& scan : cloud.files) add({"cloud " + name, scan.name, scan.digest});
        }
      }));
}

Sheet change_sheet(const Runs& runs, const std::vector<TimeChange>& changes) {
  constexpr size_t kMostLater = 5;
  std::vector<size_t> shown;
  for (size_t run = 0; run < runs.size(); ++run) {
    if (run == 0 || run + kMostLater >= runs.size()) shown.push_back(run);
  }
  Sheet sheet{{{"result"}, {"change", true}}};
  for (const size_t run : shown) sheet.columns.push_back({runs[run].name + " µs", true});
  for (const TimeChange& change : changes) {
    std::vector<std::string> row{change.after->id, signed_percent(change.ratio())};
    for (const size_t run : shown) row.push_back(figure(change.times_us[run]));
    sheet.rows.push_back(std::move(row));
  }
  return sheet;
}

Sheet result_sheet(const Runs& runs) {
  return sheet_of_runs(runs,
                       {{"result"},
                        {"config"},
                        {"status"},
                        {"time µs", true},
                        {"spread", true},
                        {"of floor", true},
                        {"GFLOP/s", true},
                        {"map µs", true},
                        {"pack µs", true},
                        {"max diff", true},
                        {"of bound", true},
                        {"roundings"},
                        {"note"}},
                       [](const ResultFile& file, auto add) {
                         for (const Result& result : file.results) add(result_row(result));
                       });
}

std::string status_counts(const std::vector<Result>& results) {
  std::map<Status, int> counts;
  for (const Result& result : results) ++counts[result.status];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(text("{} {}", count, name_of(status)));
  if (parts.empty()) return "no results";
  const auto disturbed = std::ranges::count_if(results, &Result::disturbed);
  return join(parts, ", ") + (disturbed > 0 ? text("; {} disturbed", disturbed) : "");
}

std::string tally_sentence(const ResultFile& file) {
  const std::vector<Contest> contests = contests_of(file);
  const auto uncovered = std::ranges::count_if(contests, &Contest::is_uncovered);
  return text("{} case{}{}: {}", contests.size(), contests.size() == 1 ? "" : "s",
              uncovered > 0 ? text(" ({} that no variant ran)", uncovered) : "", status_counts(file.results));
}

std::string environment_sentence(const Environment& environment) {
  std::vector<std::string> parts{text("{} timing", name_of(environment.timing))};
  if (!environment.device.name.empty()) parts.insert(parts.begin(), environment.device.name);
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty()) parts.push_back(label + value);
  };
  add("driver ", environment.device.driver);
  add("CUDA ", environment.toolkit);
  add("commit ", environment.commit);
  add("", environment.date);
  return join(parts, ", ");
}

std::string change_sentence(const Runs& runs, const std::vector<TimeChange>& changes) {
  const std::string sides = text("From {} to {}", runs.front().name, runs.back().name);
  if (changes.empty()) return sides + ": no result was timed undisturbed in both on the same input.";
  double logs = 0;
  for (const TimeChange& change : changes) logs += std::log(change.ratio());
  const auto timed = std::ranges::count_if(runs.front().file.results,
                                           [](const Result& result) { return median_us(result) > 0; });
  const auto lost = timed - std::ssize(changes);
  const auto difference =
      stats::conditions_differ(runs.front().file.environment, runs.back().file.environment);
  return text(
      "{}, the geometric mean of {} times changed by {}.{} {}", sides, changes.size(),
      signed_percent(std::exp(logs / static_cast<double>(changes.size()))),
      lost > 0 ? text(" Left out: {} that were disturbed, or now have no time or another input.", lost) : "",
      difference ? text("The two are of {}.", *difference)
                 : "These are plain ratios; latticebench compare or gate tells a change from noise.");
}

std::string network_title(const NetworkTotal& network) {
  return text("{} on {}, {} {}", network.network, network.cloud, name_of(network.dtype), network.step);
}

std::string signed_percent(double ratio) { return text("{:+.1f}%", 100 * (ratio - 1)); }

std::string microseconds_cell(double us) { return us <= 0 ? "" : text("{:.{}f}", us, us < 100 ? 2 : 1); }

std::string figure(double value) {
  if (value == 0) return "";
  return text("{:.{}f}", value, value < 1 ? 3 : value < 10 ? 2 : value < 1000 ? 1 : 0);
}

}  // namespace lb::report
