#include "variants/python/profiler.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "variants/python/interpreter.hpp"

namespace lb::python {
namespace {

using Span = std::pair<double, double>;

std::vector<Span> profiled_spans(const std::function<void()>& run) {
  const Object profile(ask_patiently("start_profile", Json::object()));
  run();
  std::vector<Span> spans;
  for (const JsonNode& span :
       ask_patiently("stop_profile", {{"number", profile.number()}}).at("spans").items()) {
    const std::vector<JsonNode> ends = span.items(2);
    spans.emplace_back(ends[0].real(), ends[1].real());
  }
  return spans;
}

// A kernel that starts early and waits for the one before it is not busy twice.
double covered_time(std::vector<Span> spans) {
  std::ranges::sort(spans);
  double covered = 0, reached = 0;
  for (const auto& [start, end] : spans) {
    covered += std::max(0.0, end - std::max(start, reached));
    reached = std::max(reached, end);
  }
  return covered;
}

}  // namespace

double busy_microseconds(const std::function<void()>& run, int launches) {
  // The profiler now and then loses a record, which would flatter. Then the launches' counts are unequal.
  constexpr int kTries = 3;
  std::vector<Span> most;
  for (int attempt = 0; attempt < kTries && (most.empty() || most.size() % launches != 0); ++attempt) {
    std::vector<Span> spans = profiled_spans(run);
    if (spans.size() >= most.size()) most = std::move(spans);
  }
  return covered_time(most) / launches;
}

}  // namespace lb::python
