#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/formats.hpp"
#include "report/sheets.hpp"
#include "stats/matching.hpp"

namespace lb::report {
namespace {

// The element inside a test case that gives its outcome; none for a pass.
std::string outcome_element(const Result& result) {
  const Status status = result.status;
  if (status == Status::passed) return "";
  if (status == Status::wrong) return "failure";
  return is_fault(status) ? "error" : "skipped";
}

class Suite {
 public:
  void add(const std::string& case_id, const std::string& name, double time_us, const std::string& outcome,
           const std::string& message, const std::string& roundings = "") {
    ++tests_;
    ++outcomes_[outcome];
    seconds_ += time_us / 1e6;
    body_ += text(R"(    <testcase classname="{}" name="{}" time="{:.9f}")", xml_text(case_id),
                  xml_text(name), time_us / 1e6);
    std::string inside;
    if (!outcome.empty()) inside = text("<{0} message=\"{1}\">{1}</{0}>", outcome, xml_text(message));
    if (!roundings.empty()) inside += text("<system-out>declares {}</system-out>", roundings);
    body_ += inside.empty() ? "/>\n" : text(">{}</testcase>\n", inside);
  }

  std::string xml(const Run& run) {
    const Environment& environment = run.file.environment;
    const auto property = [](const char* name, const std::string& value) {
      return text("      <property name=\"{}\" value=\"{}\"/>\n", name, xml_text(value));
    };
    return text(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
        "time=\"{:.9f}\">\n"
        "    <properties>\n{}{}{}    </properties>\n{}  </testsuite>\n",
        xml_text(run.name), tests_, outcomes_["failure"], outcomes_["error"], outcomes_["skipped"], seconds_,
        property("device", environment.device.name), property("timing", name_of(environment.timing)),
        property("commit", environment.commit), body_);
  }

 private:
  int tests_ = 0;
  std::map<std::string, int> outcomes_;
  double seconds_ = 0;
  std::string body_;
};

}  // namespace

std::string junit_report(const Runs& runs) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"latticebench\">\n";
  for (const Run& run : runs) {
    Suite suite;
    if (run.file.results.empty()) suite.add(run.name, "any case", 0, "error", "the run has no results");
    for (const Contest& contest : contests_of(run.file)) {
      for (const Result* result : contest.entrants) {
        if (result->variant.empty()) continue;
        suite.add(contest.case_id, entrant_name(*result), shown_us(*result), outcome_element(*result),
                  stats::status_text(*result), roundings_text(result->numerics));
      }
      if (contest.is_uncovered())
        suite.add(contest.case_id, "any variant", 0, "error", "no variant ran this case");
    }
    for (const NetworkTotal& network : run.file.networks) {
      const bool failed = network.replayed_us == 0;
      const char* const otherwise = is_unchecked(network, run.file.results) ? "skipped" : "";
      suite.add(network_title(network), "replay", network.replayed_us, failed ? "error" : otherwise,
                failed ? "the replay failed" : "not checked");
    }
    xml += suite.xml(run);
  }
  return xml + "</testsuites>\n";
}

}  // namespace lb::report
