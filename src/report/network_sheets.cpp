#include "report/network_sheets.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "report/provenance.hpp"

namespace lb::report {
namespace {

constexpr size_t kPackingPart = 3, kMapsPart = 4;

std::string share_of(double us, double sum_us) { return us > 0 ? text("{:.0f}%", 100 * us / sum_us) : ""; }

std::string costliest_layers(const NetworkTotal& network, const ResultsById& results, double sum_us) {
  constexpr size_t kMostNamed = 3;
  std::multimap<double, std::string, std::greater<>> by_time;
  for (const ChosenLayer& layer : chosen_layers(network, results))
    by_time.emplace(sum_of(times_of_layer(layer, network)), layer_title(layer));
  std::vector<std::string> named;
  for (const auto& [us, title] : by_time) {
    if (us > 0 && named.size() < kMostNamed) named.push_back(text("{} ({})", title, share_of(us, sum_us)));
  }
  return join(named, ", ");
}

}  // namespace

std::vector<ChosenLayer> chosen_layers(const NetworkTotal& network, const ResultsById& results) {
  std::vector<ChosenLayer> layers;
  std::map<std::string_view, size_t> places;
  for (const std::string& id : network.chosen) {
    if (!results.contains(id)) continue;
    const Result* result = results.at(id);
    const auto [place, is_new] = places.emplace(result->layer_name, layers.size());
    if (is_new) layers.push_back({result->layer_name});
    std::vector<ChosenLaunches>& passes = layers[place->second].passes;
    const auto known = std::ranges::find(passes, result, &ChosenLaunches::result);
    ++(known != passes.end() ? *known : passes.emplace_back(ChosenLaunches{result})).count;
  }
  return layers;
}

bool packs_weights(const NetworkTotal& network) { return network.step == "training"; }

StepTimes times_of_layer(const ChosenLayer& layer, const NetworkTotal& network) {
  StepTimes times{};
  for (const auto& [result, count] : layer.passes) {
    times[result->layer.is_backward() ? static_cast<size_t>(result->layer.pass) : 0] +=
        count * shown_us(*result);
    if (packs_weights(network)) times[kPackingPart] += count * result->pack_us;
  }
  return times;
}

StepTimes times_of_step(const NetworkTotal& network, const ResultsById& results) {
  StepTimes times{};
  for (const ChosenLayer& layer : chosen_layers(network, results))
    std::ranges::transform(times, times_of_layer(layer, network), times.begin(), std::plus());
  times[kMapsPart] = network.maps_us;
  return times;
}

double sum_of(const StepTimes& times) { return std::accumulate(times.begin(), times.end(), 0.0); }

std::string layer_title(const ChosenLayer& layer) {
  const int copies = layer.passes.front().count;
  return copies > 1 ? text("{} ×{}", layer.name, copies) : layer.name;
}

std::string step_title(const NetworkTotal& network, const ResultFile& file) {
  return text("{} on {}, {} {}{}", network.network, cloud_title(file, network.cloud), name_of(network.dtype),
              network.step, marks_of(network, file.results));
}

Sheet network_sheet(const ResultFile& file) {
  const ResultsById results = results_by_id(file);
  Sheet sheet{{{"network"}, {"total µs", true}, {"launches", true}, {"parts µs", true}}};
  for (const char* part : kStepParts) sheet.columns.push_back({part, true});
  sheet.columns.push_back({"costliest layers"});
  for (const NetworkTotal& network : file.networks) {
    const StepTimes times = times_of_step(network, results);
    std::vector<std::string> row{step_title(network, file),
                                 network.replayed_us > 0 ? figure(network.replayed_us) : "failed",
                                 std::to_string(network.chosen.size()), figure(sum_of(times))};
    for (const double us : times) row.push_back(share_of(us, sum_of(times)));
    row.push_back(costliest_layers(network, results, sum_of(times)));
    sheet.rows.push_back(std::move(row));
  }
  return without_empty_columns(std::move(sheet));
}

}  // namespace lb::report
