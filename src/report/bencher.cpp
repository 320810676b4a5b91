#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/costs.hpp"
#include "core/error.hpp"
#include "core/json/stored_json.hpp"
#include "core/text.hpp"
#include "report/formats.hpp"
#include "stats/samples.hpp"

namespace lb::report {
namespace {

struct Benchmark {
  std::string name;
  std::vector<std::string> measures;  // members of a JSON object
};

// Bencher counts latency in nanoseconds.
std::string latency_measure(double median, const std::vector<double>& samples) {
  std::string metric = text(R"("value": {:.1f})", median * 1e3);
  if (!samples.empty()) {
    metric += text(R"(, "lower_value": {:.1f}, "upper_value": {:.1f})", stats::quantile(samples, 0.25) * 1e3,
                   stats::quantile(samples, 0.75) * 1e3);
  }
  return text(R"("latency": {{{}}})", metric);
}

// The format has no place for a unit, so the name tells it: pack-ns, workspace-bytes.
std::string cost_measure(Cost cost, double amount) {
  std::string slug = name_of(cost);
  std::ranges::replace(slug, '_', '-');
  if (!is_time(cost)) return text(R"("{}": {{"value": {:.0f}}})", slug, amount);
  return text(R"("{}-ns": {{"value": {:.1f}}})", slug.substr(0, slug.rfind('-')), amount * 1e3);
}

std::vector<Benchmark> benchmarks_of(const Runs& runs, bool with_every_cost) {
  if (runs.size() > 1) {
    throw InputError(
        text("Bencher takes one run at a time, but {} and {} repeat an id, or differ in build, device, "
             "timing mode, plug-ins, tuning table or a cloud's files",
             runs[0].name, runs[1].name));
  }
  const ResultFile& file = runs.front().file;
  std::vector<Benchmark> benchmarks;
  for (const Result& result : file.results) {
    Benchmark benchmark{result.id};
    if (trusted_us(result) > 0)
      benchmark.measures.push_back(latency_measure(trusted_us(result), result.time_us->samples));
    for (const Cost cost : kCostsOfConfig) {
      const std::optional<double> amount = cost_of(result, cost);
      if (with_every_cost && amount && !(is_time(cost) && result.disturbed))
        benchmark.measures.push_back(cost_measure(cost, *amount));
    }
    if (!benchmark.measures.empty()) benchmarks.push_back(std::move(benchmark));
  }
  for (const NetworkTotal& total : file.networks) {
    if (total.replayed_us > 0 && !total.disturbed && !is_unchecked(total, file.results))
      benchmarks.push_back({network_id(total), {latency_measure(total.replayed_us, {})}});
  }
  return benchmarks;
}

std::string bencher_document(const std::vector<Benchmark>& benchmarks, const char* before,
                             const char* after) {
  std::vector<std::string> members;
  members.reserve(benchmarks.size());
  for (const Benchmark& one : benchmarks)
    members.push_back(text("  {}: {}{}{}", json_line(one.name), before, join(one.measures, ", "), after));
  return "{\n" + join(members, ",\n") + "\n}\n";
}

}  // namespace

std::string bencher_report(const Runs& runs) {
  return bencher_document(benchmarks_of(runs, false), "{", "}");
}

std::string bencher_v1_report(const Runs& runs) {
  return bencher_document(benchmarks_of(runs, true), R"([{"measures": {)", "}}]");
}

}  // namespace lb::report
