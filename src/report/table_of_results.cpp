#include "report/table_of_results.hpp"

#include <algorithm>
#include <span>

#include "core/text.hpp"
#include "report/sheets.hpp"
#include "report/table.hpp"

namespace lb::report {
namespace {

std::string ratio_cell(double value, double unit) { return unit > 0 ? text("{:.2f}x", value / unit) : ""; }

std::vector<std::string> time_cells(const Result& result, double fastest_us) {
  if (!result.time_us) return std::vector<std::string>(10);
  const double median = result.time_us->median;
  const bool counts_flop = result.useful_flop > 0 && median > 0;
  return {microseconds_cell(median),
          median > 0 ? text("{:.1f}%", 100 * result.time_us->spread / median) : "",
          result.activity ? microseconds_cell(result.activity->gpu_us) : "",
          result.activity ? microseconds_cell(result.activity->wall_us) : "",
          shown_contest_us(result) > 0 ? ratio_cell(shown_contest_us(result), fastest_us) : "",
          ratio_cell(median, result.floor_us),
          counts_flop ? text("{:.1f}", result.useful_flop / median / 1e3) : "",
          counts_flop && result.executed_flop > 0
              ? text("{:.0f}%", 100 * result.useful_flop / result.executed_flop)
              : "",
          microseconds_cell(result.schedule_us),
          microseconds_cell(result.pack_us)};
}

std::string remark_on(const Result& result) {
  std::vector<std::string> remarks;
  if (!result.reason.empty()) remarks.push_back(result.reason);
  if (result.disturbed) remarks.emplace_back(kDisturbedRemark);
  if (result.both_gradients) remarks.emplace_back("computes both gradients");
  if (result.numerics != Numerics()) remarks.push_back("declares " + roundings_text(result.numerics));
  if (result.time_us && result.time_us->throttled_samples > 0) {
    remarks.push_back(text("{} of {} samples throttled", result.time_us->throttled_samples,
                           result.time_us->samples.size()));
  }
  return join(remarks, "; ");
}

void add_case_block(TextTable& table, std::span<const Result> rivals) {
  std::vector<const Result*> entrants;
  for (const Result& result : rivals) entrants.push_back(&result);
  const Result* fastest = fastest_of(entrants, nullptr, shown_contest_us);
  const Result& sized = *std::ranges::max_element(rivals, {}, &Result::rows_in);
  table.add_heading(sized.variant.empty() ? sized.case_id
                                          : text("{}  ({} -> {} rows, {} edges)", sized.case_id,
                                                 sized.rows_in, sized.rows_out, sized.edges));
  for (const Result& result : rivals) {
    std::vector<std::string> cells{&result == fastest ? "*" : " ", result.variant, result.config,
                                   name_of(result.status)};
    if (is_sound(result)) {
      const auto times = time_cells(result, fastest != nullptr ? shown_contest_us(*fastest) : 0);
      cells.insert(cells.end(), times.begin(), times.end());
      cells.push_back(result.error ? text("{:.1e}", result.error->max_abs) : "");
      cells.push_back(result.error ? text("{:.2f}", result.error->bound_ratio) : "");
    }
    table.add_row(cells, remark_on(result));
  }
}

}  // namespace

std::string table_of_results(const std::vector<Result>& results) {
  if (results.empty()) return "No results.\n";
  TextTable table({{""},
                   {"variant"},
                   {"config"},
                   {"status"},
                   {"time us", true},
                   {"spread", true},
                   {"GPU us", true},
                   {"wall us", true},
                   {"vs best", true},
                   {"vs floor", true},
                   {"GFLOP/s", true},
                   {"useful", true},
                   {"map us", true},
                   {"pack us", true},
                   {"max diff", true},
                   {"of bound", true}});
  for (auto first = results.begin(); first != results.end();) {
    const auto last = std::find_if(first, results.end(),
                                   [&](const Result& next) { return next.case_id != first->case_id; });
    add_case_block(table, {first, last});
    first = last;
  }
  const size_t unrun = unrun_cases(results).size();
  return text("{}\n{}{}\n", table.render(), status_counts(results),
              unrun == 0 ? "" : text("; no variant ran {} of the cases", unrun));
}

}  // namespace lb::report
