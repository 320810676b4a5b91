#include "core/result_json.hpp"
#include "report/comparison_report.hpp"
#include "report/formats.hpp"
#include "report/table_of_results.hpp"
#include "stats/compare.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace lb::test {
namespace {

ResultFile declaring(const Numerics& numerics) {
  return {.results = {{.id = "a/v",
                       .case_id = "a",
                       .variant = "v",
                       .status = Status::passed,
                       .time_us = Timing{.median = 100},
                       .numerics = numerics}}};
}

}  // namespace

TEST_CASE("declared roundings are stored, and shown in every report that has words") {
  const Numerics numerics{13, Element::f16, Element::bf16, Element::tf32};
  const Scratch scratch;
  const ResultFile file = read_result_file(scratch.write("r.json", result_file_text(declaring(numerics))));
  CHECK(file.results.at(0).numerics == numerics);
  CHECK(!contains(result_file_text(declaring({})), "roundings"));

  const report::Runs runs{{"r.json", file}};
  for (const std::string& page :
       {report::table_of_results(file.results), report::markdown_report(runs), report::html_report(runs),
        report::csv_report(runs), report::junit_report(runs)}) {
    CHECK(contains(page, "13-bit accumulator, f16 tap partials, bf16 running total, tf32 derived operand"));
  }
}

TEST_CASE("a verdict lists a passed result whose roundings changed") {
  const ResultFile plain = declaring({}), rounded = declaring({.tap_partials = Element::f16});
  const stats::Comparison changed = stats::compare_runs({plain}, {rounded}, {.assumed_noise = 0});
  REQUIRE(changed.overall() == stats::Verdict::passed);
  CHECK(contains(report::comparison_text(changed), "roundings: none stated -> f16 tap partials"));
  CHECK(contains(report::comparison_markdown(changed), "f16 tap partials"));
  CHECK(contains(report::comparison_json(changed), R"("new_roundings":{"tap_partials":"f16"})"));
  CHECK(!contains(report::comparison_text(stats::compare_runs({rounded}, {rounded}), true), "roundings"));
}

}  // namespace lb::test
