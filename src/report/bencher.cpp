#include <nlohmann/json.hpp>

#include "core/costs.hpp"
#include "core/error.hpp"
#include "core/json/stored_json.hpp"
#include "core/text.hpp"
#include "report/formats.hpp"
#include "stats/samples.hpp"

namespace lb::report {
namespace {

// Bencher counts latency in nanoseconds.
std::string latency_member(const std::string& name, double median, const std::vector<double>& samples) {
  std::string metric = text(R"("value": {:.1f})", median * 1e3);
  if (!samples.empty()) {
    metric += text(R"(, "lower_value": {:.1f}, "upper_value": {:.1f})", stats::quantile(samples, 0.25) * 1e3,
                   stats::quantile(samples, 0.75) * 1e3);
  }
  return text(R"(  {}: {{"latency": {{{}}}}})", json_line(name), metric);
}

}  // namespace

std::string bencher_report(const Runs& runs) {
  if (runs.size() > 1) {
    throw InputError(
        text("Bencher takes one run at a time, but {} and {} repeat an id, or differ in build, device or "
             "timing mode",
             runs[0].name, runs[1].name));
  }
  std::vector<std::string> members;
  for (const Result& result : runs.front().file.results) {
    if (median_us(result) > 0)
      members.push_back(latency_member(result.id, median_us(result), result.time_us->samples));
  }
  for (const NetworkTotal& total : runs.front().file.networks) {
    const std::string name = network_id(total);
    if (total.replayed_us > 0 && !is_unchecked(total, runs.front().file.results))
      members.push_back(latency_member(name, total.replayed_us, {}));
  }
  return "{\n" + join(members, ",\n") + "\n}\n";
}

}  // namespace lb::report
