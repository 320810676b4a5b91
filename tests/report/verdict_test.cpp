#include <algorithm>

#include "core/random.hpp"
#include "core/text.hpp"
#include "report/comparison_report.hpp"
#include "report/verdict_lines.hpp"
#include "samples.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using stats::Comparison;
using stats::Judgement;
using stats::Verdict;

Judgement time_line(const std::string& owner, Cost cost, Verdict verdict, double base_us, double new_us,
                    double margin = 0.005) {
  const double ratio = new_us / base_us;
  return {.id = line_id(owner, cost),
          .verdict = verdict,
          .cost = cost,
          .base_us = base_us,
          .new_us = new_us,
          .change = stats::Change{ratio, ratio - margin, ratio + margin, 1.05, 0.5, 8}};
}

Judgement memory_line(const std::string& owner, Cost cost, Verdict verdict, int64_t base, int64_t candidate) {
  const double ratio = static_cast<double>(candidate) / static_cast<double>(base);
  return {.id = line_id(owner, cost),
          .verdict = verdict,
          .cost = cost,
          .base_bytes = base,
          .new_bytes = candidate,
          .change = stats::Change{.ratio = ratio, .limit = 1.05}};
}

Comparison of_every_kind(const std::string& name) {
  Comparison comparison{.method = stats::Method::paired};
  comparison.cases = {time_line(name, Cost::time_us, Verdict::passed, 10, 10),
                      time_line(name, Cost::pack_us, Verdict::regressed, 0, 3),
                      time_line(name, Cost::schedule_us, Verdict::improved, 4, 0),
                      memory_line(name, Cost::workspace_bytes, Verdict::regressed, 0, 1'234'567),
                      memory_line(name, Cost::packed_bytes, Verdict::regressed, 100, 300),
                      memory_line(name, Cost::schedule_bytes, Verdict::passed, 0, 0),
                      {.id = "n/c/fp16/training:replayed_us",
                       .verdict = Verdict::inconclusive,
                       .cost = Cost::replayed_us,
                       .base_us = 160,
                       .note = name}};
  comparison.cases[0].base_config = name + "1";
  comparison.cases[0].new_config = name + "2";
  comparison.cases[4].waiver = {.reason = name, .expires = name};
  comparison.notes = {name};
  comparison.base = {
      .device = {.name = name}, .commit = name, .labels = {{name, name}}, .plugins = {{name, "11"}}};
  comparison.candidate.tuning = {name, "22"};
  return comparison;
}

std::vector<std::string> findings_of(const std::vector<Judgement>& lines) {
  const Comparison comparison{.cases = lines};
  std::vector<std::string> ids;
  for (const Judgement* one : report::list_verdict(comparison).notable) ids.push_back(one->id);
  return ids;
}

}  // namespace

TEST_CASE("each kind of line has its unit, and only a ratio of two amounts is a percentage") {
  const Comparison comparison = of_every_kind("c");
  const std::string markdown = report::comparison_markdown(comparison);
  for (const char* row :
       {"| regressed | c:pack_us | none | 3.00 us | new |  | 8 |  |",
        "| improved | c:schedule_us | 4.00 us | none | gone |  | 8 |  |",
        "| regressed | c:workspace_bytes | none | 1,234,567 B | new | exact |  |  |",
        "| waived | c:packed_bytes | 100 B | 300 B | +200.0% | exact |  | waived until c: c |",
        "| inconclusive | n/c/fp16/training:replayed_us | 160.0 us |  |  |  |  | c |",
        "| passed | c:schedule_bytes | none | none | +0.0% | exact |"}) {
    INFO(markdown);
    CHECK(contains(markdown, row));
  }
  CHECK(contains(report::comparison_text(comparison), "configuration c1 -> c2"));
  CHECK(!contains(report::comparison_text(comparison), "schedule_bytes"));
  const std::string html = report::comparison_html(comparison);
  for (const std::string& page :
       {report::comparison_text(comparison, true), markdown, html.substr(html.find("<body>"))}) {
    CHECK(!has_nan(page));
    for (const char* broken : {"inf%", "Minf", "-100.0%"}) CHECK(!contains(page, broken));
    for (const char* part : {"c=c", "c (11)", "c (22)", "No time counts toward"}) CHECK(contains(page, part));
  }
}

TEST_CASE("work that moved between two costs shows as both changes") {
  const Judgement packing = time_line("a", Cost::pack_us, Verdict::regressed, 2, 5);
  using Ids = std::vector<std::string>;
  CHECK(findings_of({time_line("a", Cost::time_us, Verdict::passed, 100, 97),
                     time_line("a", Cost::schedule_us, Verdict::passed, 10, 9.8),
                     memory_line("a", Cost::packed_bytes, Verdict::passed, 1000, 1010),
                     time_line("b", Cost::time_us, Verdict::regressed, 100, 110), packing,
                     time_line("a/wide", Cost::time_us, Verdict::passed, 100, 97)}) ==
        Ids{"a:pack_us", "a", "b"});
  CHECK(findings_of({time_line("a", Cost::time_us, Verdict::passed, 100, 97, 0.04), packing}) ==
        Ids{"a:pack_us"});
  CHECK(findings_of({memory_line("a", Cost::schedule_bytes, Verdict::passed, 10'000, 9'900),
                     memory_line("a", Cost::workspace_bytes, Verdict::regressed, 0, 100)}) ==
        Ids{"a:workspace_bytes", "a:schedule_bytes"});
}

TEST_CASE("every line is listed once, the worst first, and Markdown fits a comment") {
  Random random(3);
  Comparison comparison;
  for (int result = 0; result < 600; ++result) {
    const std::string owner = text("{}{}", std::string(random.bits() % 60, '#'), result);
    const auto verdict = [&] { return static_cast<Verdict>(std::min<uint64_t>(random.bits() % 20, 6)); };
    comparison.cases.push_back(time_line(owner, Cost::time_us, verdict(), 10, random.real(5, 20)));
    for (const Cost cost : kCostsOfConfig) {
      comparison.cases.push_back(is_time(cost) ? time_line(owner, cost, verdict(), 5, random.real(1, 9))
                                               : memory_line(owner, cost, verdict(), 2, result % 4));
    }
    comparison.notes.emplace_back(random.bits() % 2000, '<');
  }
  auto [lines, plain] = report::list_verdict(comparison);
  CHECK(lines.front()->verdict == Verdict::failed);
  CHECK(std::ranges::count(plain, Verdict::passed, &Judgement::verdict) == std::ssize(plain));
  lines.insert(lines.end(), plain.begin(), plain.end());
  std::ranges::sort(lines);
  CHECK(std::ranges::equal(lines, comparison.cases, {}, {}, [](const Judgement& one) { return &one; }));
  comparison.base.labels["a"] = comparison.candidate.labels["b"] = comparison.base.commit =
      std::string(9000, '@');
  CHECK(report::comparison_markdown(comparison).size() < 65'536);
}

TEST_CASE("no name changes the structure of a verdict") {
  const Comparison plain = of_every_kind("name"), awkward = of_every_kind("</svg><b>|\"'`*[\n\x1b");
  CHECK(skeleton(report::comparison_html(awkward), "<>\"'\n") ==
        skeleton(report::comparison_html(plain), "<>\"'\n"));
  CHECK(skeleton(without_backslash_pairs(report::comparison_markdown(awkward)), "<>|`*[\n") ==
        skeleton(report::comparison_markdown(plain), "<>|`*[\n"));
  CHECK(skeleton(report::comparison_text(awkward), "\n\x1b") ==
        skeleton(report::comparison_text(plain), "\n\x1b"));
}

TEST_CASE("the floor has two significant digits") {
  for (const auto& [floor_us, shown] :
       {std::pair{0.012345, "0.012"}, {1.0, "1"}, {1.28, "1.3"}, {200.0, "200"}})
    CHECK(contains(report::comparison_text({.criteria = {.min_effect_us = floor_us}}),
                   text("and {} us.", shown)));
}

}  // namespace lb::test
