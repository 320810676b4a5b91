#include "report/peers.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/text.hpp"

namespace lb::report {
namespace {

struct Step {
  const char* name;
  std::vector<Pass> passes;
};

const std::vector<Step>& compared_steps() {
  static const std::vector<Step> steps{{"forward", {Pass::forward}},
                                       {"backward", {Pass::dgrad, Pass::wgrad}},
                                       {"from coordinates", {Pass::one_shot}}};
  return steps;
}

// One side's time for a pass or a step; 0 if it has none.
struct SideTime {
  double us = 0, wall_us = 0;
};

SideTime side_time_of(const Result& result) {
  if (median_us(result) == 0) return {};
  SideTime cost{median_us(result)};
  if (result.activity) cost = {result.activity->gpu_us, result.activity->wall_us};
  // Training changes the weights at every step, so dgrad pays for its own packing.
  if (result.layer.pass == Pass::dgrad) cost.us += result.activity ? result.pack_activity_us : result.pack_us;
  return cost;
}

SideTime cheaper(const SideTime& first, const SideTime& second) {
  return first.us == 0 || (second.us > 0 && second.us < first.us) ? second : first;
}

// The results of one layer's passes.
struct LayerResults {
  std::string name;
  std::vector<const Result*> results;

  // `peer` is empty for the run's own side.
  std::vector<const Result*> of(const std::string& peer, Pass pass) const {
    std::vector<const Result*> found = results;
    std::erase_if(found,
                  [&](const Result* result) { return result->peer != peer || result->layer.pass != pass; });
    return found;
  }

  // Its true time might have been the side's best.
  bool is_disturbed(const std::string& peer, const Step& step) const {
    return std::ranges::any_of(
        step.passes, [&](Pass pass) { return std::ranges::any_of(of(peer, pass), &Result::disturbed); });
  }

  // A step counts only if each of its passes has a result that passed.
  SideTime cost(const std::string& peer, const Step& step) const {
    if (is_disturbed(peer, step)) return {};
    SideTime total;
    for (const Pass pass : step.passes) {
      SideTime best;
      bool is_whole_step = false;
      for (const Result* result : of(peer, pass)) {
        best = cheaper(best, side_time_of(*result));
        is_whole_step |= result->both_gradients;
      }
      if (best.us == 0) return {};
      total =
          is_whole_step ? cheaper(total, best) : SideTime{total.us + best.us, total.wall_us + best.wall_us};
    }
    return total;
  }

  // Why a side has no time for a step.
  std::string excuse(const std::string& peer, const Step& step) const {
    if (is_disturbed(peer, step)) return "disturbed";
    for (const Pass pass : step.passes) {
      for (const Result* result : of(peer, pass)) {
        if (result->status != Status::passed && result->status != Status::unsupported)
          return name_of(result->status);
      }
    }
    return "-";
  }
};

std::vector<LayerResults> layers_of(const std::vector<Result>& results) {
  std::vector<LayerResults> layers;
  std::map<std::string, size_t> places;
  for (const Result& result : results) {
    const std::string name = result.case_id.substr(0, result.case_id.rfind('/'));
    const auto [place, is_new] = places.emplace(name, layers.size());
    if (is_new) layers.push_back({name});
    layers[place->second].results.push_back(&result);
  }
  return layers;
}

std::string time_cell(const SideTime& cost) {
  return cost.wall_us > 0 ? text("{:.1f} ({:.0f})", cost.us, cost.wall_us) : text("{:.1f}", cost.us);
}

// Gives the speed-up over the best peer, or 0 if either side has no time.
double add_layer_row(Sheet& sheet, const LayerResults& layer, const Step& step,
                     const std::set<std::string>& peers) {
  const auto cell_of = [&](const std::string& peer, const SideTime& cost) {
    return cost.us > 0 ? time_cell(cost) : layer.excuse(peer, step);
  };
  const SideTime own = layer.cost("", step);
  std::vector<std::string> row{layer.name, step.name, cell_of("", own)};
  SideTime best;
  for (const std::string& peer : peers) {
    const SideTime cost = layer.cost(peer, step);
    row.push_back(cell_of(peer, cost));
    best = cheaper(best, cost);
  }
  const bool is_any_disturbed =
      std::ranges::any_of(peers, [&](const std::string& peer) { return layer.is_disturbed(peer, step); });
  const double speedup = own.us > 0 && !is_any_disturbed ? best.us / own.us : 0;
  const bool is_blank = std::all_of(row.begin() + 2, row.end(), [](const auto& cell) { return cell == "-"; });
  row.push_back(speedup > 0 ? text("{:.2f}x", speedup) : "-");
  if (!is_blank) sheet.rows.push_back(std::move(row));
  return speedup;
}

void add_step(PeerSheets& sheets, const std::vector<LayerResults>& layers, const Step& step,
              const std::set<std::string>& peers) {
  const size_t rows_before = sheets.layers.rows.size();
  std::multimap<double, std::string> speedups;
  double logs = 0;
  for (const LayerResults& layer : layers) {
    const double speedup = add_layer_row(sheets.layers, layer, step, peers);
    if (speedup == 0) continue;
    speedups.emplace(speedup, layer.name);
    logs += std::log(speedup);
  }
  if (speedups.empty()) return;
  sheets.summary.rows.push_back({step.name,
                                 text("{} of {}", speedups.size(), sheets.layers.rows.size() - rows_before),
                                 text("{:.2f}x", std::exp(logs / static_cast<double>(speedups.size()))),
                                 text("{:.2f}x", speedups.begin()->first), speedups.begin()->second});
}

std::string terminal_text(const Sheet& sheet) {
  TextTable table(sheet.columns);
  for (const auto& row : sheet.rows) table.add_row(row);
  return sheet.rows.empty() ? "" : "\n" + table.render();
}

}  // namespace

PeerSheets peer_sheets(const std::vector<Result>& results) {
  std::set<std::string> peers;
  for (const Result& result : results) {
    if (!result.peer.empty()) peers.insert(result.peer);
  }
  const auto is_timed_peer = [](const Result& result) {
    return !result.peer.empty() && median_us(result) > 0;
  };
  if (std::ranges::none_of(results, is_timed_peer)) return {};

  PeerSheets sheets{{{{"layer"}, {"step"}, {"latticebench", true}}},
                    {{{"step"}, {"layers", true}, {"geometric mean", true}, {"worst", true}, {"on"}}}};
  for (const std::string& peer : peers) sheets.layers.columns.push_back({peer, true});
  sheets.layers.columns.push_back({"speed-up", true});
  const std::vector<LayerResults> layers = layers_of(results);
  for (const Step& step : compared_steps()) add_step(sheets, layers, step, peers);
  const bool is_metered =
      std::ranges::any_of(results, [](const Result& result) { return result.activity.has_value(); });
  sheets.method = text("Microseconds{}. The speed-up is over the fastest peer that passed.",
                       is_metered ? " of GPU activity, with the wall time in brackets" : "");
  return sheets;
}

std::string table_of_peers(const std::vector<Result>& results) {
  const PeerSheets sheets = peer_sheets(results);
  if (sheets.layers.rows.empty()) return "";
  return text("\nAgainst peers. {}\n{}{}", sheets.method, terminal_text(sheets.layers),
              terminal_text(sheets.summary));
}

}  // namespace lb::report
