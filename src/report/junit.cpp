#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/formats.hpp"
#include "report/provenance.hpp"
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

std::string junit_output(bool disturbed, const Numerics& numerics = {}) {
  std::vector<std::string> parts;
  if (disturbed) parts.emplace_back(kDisturbedRemark);
  if (numerics != Numerics()) parts.push_back("declares " + roundings_text(numerics));
  return join(parts, "; ");
}

std::string junit_properties(const ResultFile& file) {
  const Environment& environment = file.environment;
  std::string xml;
  const auto add = [&](const std::string& name, const std::string& value) {
    xml += text("      <property name=\"{}\" value=\"{}\"/>\n", xml_text(name), xml_text(value));
  };
  add("device", environment.device.name);
  add("timing", name_of(environment.timing));
  add("commit", environment.commit);
  for (const auto& [key, value] : environment.labels) add("label." + key, value);
  if (!environment.plugins.empty()) add("plugins", files_text(environment.plugins));
  if (environment.tuning) add("tuning", tuning_text(environment));
  for (const auto& [name, cloud] : file.clouds) {
    if (!cloud.files.empty()) add("cloud." + name, files_text(cloud.files));
  }
  return xml;
}

class Suite {
 public:
  void add(const std::string& case_id, const std::string& name, double time_us, const std::string& outcome,
           const std::string& message, const std::string& output = "") {
    ++tests_;
    ++outcomes_[outcome];
    seconds_ += time_us / 1e6;
    body_ += text(R"(    <testcase classname="{}" name="{}" time="{:.9f}")", xml_text(case_id),
                  xml_text(name), time_us / 1e6);
    std::string inside;
    if (!outcome.empty()) inside = text("<{0} message=\"{1}\">{1}</{0}>", outcome, xml_text(message));
    if (!output.empty()) inside += text("<system-out>{}</system-out>", output);
    body_ += inside.empty() ? "/>\n" : text(">{}</testcase>\n", inside);
  }

  std::string xml(const Run& run) {
    return text(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
        "time=\"{:.9f}\">\n"
        "    <properties>\n{}    </properties>\n{}  </testsuite>\n",
        xml_text(run.name), tests_, outcomes_["failure"], outcomes_["error"], outcomes_["skipped"], seconds_,
        junit_properties(run.file), body_);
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
                  stats::status_text(*result), junit_output(result->disturbed, result->numerics));
      }
      if (contest.is_uncovered())
        suite.add(contest.case_id, "any variant", 0, "error", "no variant ran this case");
    }
    for (const NetworkTotal& network : run.file.networks) {
      const bool failed = network.replayed_us == 0;
      const char* const otherwise = is_unchecked(network, run.file.results) ? "skipped" : "";
      suite.add(network_title(network), "replay", network.replayed_us, failed ? "error" : otherwise,
                failed ? "the replay failed" : "not checked", junit_output(network.disturbed));
    }
    xml += suite.xml(run);
  }
  return xml + "</testsuites>\n";
}

}  // namespace lb::report
