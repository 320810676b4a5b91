#include <algorithm>
#include <map>
#include <numeric>

#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/html/pictures.hpp"
#include "report/network_sheets.hpp"

namespace lb::report::html {
namespace {

struct Bar {
  struct Part {
    size_t series = 0;
    double length = 0;
    std::string tip;
  };
  std::string label;
  std::vector<Part> parts;

  double length() const {
    return std::accumulate(parts.begin(), parts.end(), 0.0,
                           [](double sum, const Part& part) { return sum + std::max(part.length, 0.0); });
  }
};

// The labels are HTML, which makes room for names of any length.
template <class Caption>
Html draw_bars(const std::vector<Bar>& bars, Caption caption) {
  constexpr double kLongest = 330, kWidth = 440, kHeight = 16;
  double longest = 0;
  for (const Bar& bar : bars) longest = std::max(longest, bar.length());
  if (longest == 0) return "";
  Html rows;
  for (const Bar& bar : bars) {
    Html shapes;
    double x = 0;
    for (const Bar::Part& part : bar.parts) {
      const double width = std::max(part.length, 0.0) / longest * kLongest;
      shapes += svg_bar(x, 1, width, kHeight - 2, part.series, part.tip);
      x += width;
    }
    shapes += svg_text(x + 6, 12, caption(bar.length()), "start");
    rows += text("<span>{}</span>{}", xml_text(bar.label), svg(kWidth, kHeight, bar.label, shapes));
  }
  return "<div class=bars>" + rows + "</div>\n";
}

Bar bar_of_parts(const std::string& label, const StepTimes& times) {
  Bar bar{label};
  for (size_t part = 0; part < times.size(); ++part) {
    if (times[part] > 0)
      bar.parts.push_back({part, times[part], text("{}: {} µs", kStepParts[part], figure(times[part]))});
  }
  return bar;
}

// The maps and the layers, the costliest first.
std::vector<Bar> bars_of_step(const NetworkTotal& network, const ResultsById& results) {
  constexpr size_t kMapSeries = kStepParts.size() - 1;
  std::vector<Bar> bars;
  for (const ChosenLayer& layer : chosen_layers(network, results)) {
    const Layer& shape = layer.passes.front().result->layer;
    bars.push_back(bar_of_parts(text("{} ({}→{})", layer_title(layer), shape.channels_in, shape.channels_out),
                                times_of_layer(layer, network)));
  }
  Bar maps{"kernel maps"};
  for (const auto& [name, time] : network.map_us) {
    maps.parts.push_back({kMapSeries, time, text("{}: {} µs", name, figure(time))});
  }
  if (maps.parts.empty()) maps.parts.push_back({kMapSeries, network.maps_us, "all maps"});
  if (maps.length() > 0) bars.push_back(maps);
  std::ranges::stable_sort(bars, std::greater(), &Bar::length);
  return bars;
}

}  // namespace

Html wins_by_variant(const std::vector<Contest>& contests) {
  struct Wins {
    double contested = 0, alone = 0;
  };
  std::map<std::string, Wins> wins;
  for (const Contest& contest : contests) {
    if (contest.winner == nullptr) continue;
    Wins& own = wins[contest.winner->variant];
    ++(contest.runner_up != nullptr ? own.contested : own.alone);
  }
  std::vector<Bar> bars;
  bars.reserve(wins.size());
  for (const auto& [variant, own] : wins) {
    bars.push_back({variant,
                    {{0, own.contested, text("{} against a rival", own.contested)},
                     {1, own.alone, text("{} with no rival", own.alone)}}});
  }
  std::ranges::stable_sort(bars, std::greater(), &Bar::length);
  const Html chart = draw_bars(bars, [](double cases) { return text("{}", cases); });
  return chart.empty() ? "" : chart + legend({"against a rival", "with no rival"});
}

Html network_times(const ResultFile& file) {
  const ResultsById results = results_by_id(file);
  std::vector<Panel> panels;
  for (const NetworkTotal& network : file.networks) {
    const double sum_us = sum_of(times_of_step(network, results));
    const Html chart = draw_bars(bars_of_step(network, results), [&](double time) {
      return text("{} µs, {:.0f}%", figure(time), 100 * time / sum_us);
    });
    if (!chart.empty())
      panels.push_back({step_title(network, file), legend({kStepParts.begin(), kStepParts.end()}) + chart});
  }
  return chooser(panels);
}

}  // namespace lb::report::html
