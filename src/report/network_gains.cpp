#include "report/network_gains.hpp"

#include <algorithm>
#include <set>

#include "core/costs.hpp"
#include "core/text.hpp"
#include "report/network_sheets.hpp"
#include "stats/matching.hpp"

namespace lb::report {
namespace {

using EntrantsByCase = std::map<std::string, std::vector<const Result*>>;

// `auto`, or a peer by its name and version.
struct Rival {
  std::string name;
  bool is_peer = false;

  bool ran(const Result& result) const { return (is_peer ? result.peer : result.variant) == name; }
};

// The time that one side spends on some of a step's launches.
class StepSum {
 public:
  StepSum(const NetworkTotal& network, const Rival& rival)
      : packs_(packs_weights(network)), against_peer_(rival.is_peer) {}

  double launch_us(const Result& result) const {
    if (against_peer_ && result.activity)
      return result.activity->gpu_us + (packs_ ? result.pack_activity_us : 0);
    return median_us(result) + (packs_ ? result.pack_us : 0);
  }

  void add(const std::vector<ChosenLaunches>& launches) {
    for (const auto& [result, count] : launches) {
      us_ += count * launch_us(*result);
      // A peer's maps are timed only on the host's clock, with its Python.
      if (against_peer_) continue;
      for (const auto& [product, us] : result->shared_products_us) {
        if (products_.insert(product).second) us_ += us;
      }
    }
  }

  double us() const { return us_; }

 private:
  bool packs_, against_peer_;
  double us_ = 0;
  std::set<std::string> products_;
};

struct StandIn {
  std::vector<ChosenLaunches> launches;
  std::string excuse;  // why there are none
};

// The rival's fastest results for a layer's forward pass, or for its gradients.
StandIn stand_in_for(const std::vector<ChosenLaunches>& own, const Rival& rival,
                     const EntrantsByCase& entrants, const StepSum& sum) {
  const auto time_of = [&](const Result* result) { return sum.launch_us(*result); };
  std::vector<ChosenLaunches> launches;
  for (const auto& [chosen, count] : own) {
    std::vector<const Result*> tried = entrants.at(chosen->case_id);
    std::erase_if(tried, [&](const Result* result) { return !rival.ran(*result); });
    if (tried.empty()) return {{}, "not run"};
    if (chosen->disturbed || std::ranges::any_of(tried, &Result::disturbed)) return {{}, "disturbed"};
    if (chosen->status != Status::passed) return {{}, name_of(chosen->status)};
    const Status status = tried.front()->status;
    std::erase_if(tried, [](const Result* result) { return median_us(*result) == 0; });
    if (tried.empty()) return {{}, status == Status::passed ? "not timed" : name_of(status)};
    launches.push_back({std::ranges::min(tried, {}, time_of), count});
  }
  // One call gives both gradients, and each of the two results timed it.
  if (launches.size() == 2 && launches[0].result->both_gradients && launches[1].result->both_gradients) {
    return {{{std::ranges::min(launches[0].result, launches[1].result, {}, time_of),
              std::max(launches[0].count, launches[1].count)}}};
  }
  return {launches};
}

// "wrong: stem forward; unsupported: down forward, up forward and 2 more"
std::string left_out_text(const std::map<std::string, std::vector<std::string>>& layers_by_excuse) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const auto& [excuse, layers] : layers_by_excuse) {
    const size_t named = std::min(layers.size(), kMostNamed);
    parts.push_back(text("{}: {}{}", excuse, join({layers.begin(), layers.begin() + named}, ", "),
                         named < layers.size() ? text(" and {} more", layers.size() - named) : ""));
  }
  return join(parts, "; ");
}

struct Gain {
  std::string over, method;
  double own_us = 0, other_us = 0;
  size_t launches = 0;
  std::string left_out;
  bool is_over_auto = false;  // of an earlier run
};

constexpr const char *kByLayersAndMaps = "layers and maps", *kByLayers = "layers",
                     *kByActivity = "layers' GPU activity", *kByReplays = "replays";

Gain gain_over(const Rival& rival, const NetworkTotal& network, const std::vector<ChosenLayer>& layers,
               const EntrantsByCase& entrants) {
  Gain gain{rival.name, rival.is_peer ? kByLayers : kByLayersAndMaps};
  StepSum own_sum(network, rival), other_sum(network, rival);
  std::map<std::string, std::vector<std::string>> left_out;
  for (const ChosenLayer& layer : layers) {
    for (const bool backward : {false, true}) {
      std::vector<ChosenLaunches> own = layer.passes;
      std::erase_if(own,
                    [&](const ChosenLaunches& pass) { return pass.result->layer.is_backward() != backward; });
      if (own.empty()) continue;
      if (rival.is_peer && own.front().result->activity) gain.method = kByActivity;
      const StandIn other = stand_in_for(own, rival, entrants, other_sum);
      if (other.launches.empty()) {
        left_out[other.excuse].push_back(layer_title(layer) + (backward ? " backward" : " forward"));
        continue;
      }
      own_sum.add(own);
      other_sum.add(other.launches);
      for (const ChosenLaunches& pass : own) gain.launches += pass.count;
    }
  }
  gain.own_us = own_sum.us();
  gain.other_us = other_sum.us();
  gain.left_out = left_out_text(left_out);
  return gain;
}

bool replays_auto(const NetworkTotal& network, const ResultsById& results) {
  return std::ranges::all_of(network.chosen, [&](const std::string& id) {
    return results.contains(id) && results.at(id)->variant == kAutoName;
  });
}

std::string auto_title(const Environment& environment) {
  return environment.tuning ? text("auto with {}", environment.tuning->name) : kAutoName;
}

// Nothing unless the earlier run replayed the same layers on the same input and device.
std::optional<Gain> gain_over_run(const Run& earlier, const NetworkTotal& network, const ResultFile& file,
                                  const ResultsById& results) {
  const auto before = std::ranges::find(earlier.file.networks, network_id(network), network_id);
  if (before == earlier.file.networks.end() ||
      stats::conditions_differ(earlier.file.environment, file.environment))
    return std::nullopt;
  const ResultsById earlier_results = results_by_id(earlier.file);
  const auto is_same_launch = [&](const std::string& first, const std::string& second) {
    return earlier_results.contains(first) && results.contains(second) &&
           had_same_input(*earlier_results.at(first), *results.at(second));
  };
  if (!std::ranges::equal(before->chosen, network.chosen, is_same_launch)) return std::nullopt;
  Gain gain{
      .over = earlier.name, .method = kByReplays, .is_over_auto = replays_auto(*before, earlier_results)};
  if (gain.is_over_auto) gain.over = text("{}, in {}", auto_title(earlier.file.environment), earlier.name);
  if (before->disturbed || network.disturbed) {
    gain.left_out = "a replay was disturbed";
  } else if (before->replayed_us == 0 || network.replayed_us == 0) {
    gain.left_out = "a replay failed";
  } else if (is_unchecked(*before, earlier.file.results) || is_unchecked(network, file.results)) {
    gain.left_out = "a replay is of unchecked results";
  } else {
    gain.own_us = network.replayed_us;
    gain.other_us = before->replayed_us;
    gain.launches = network.chosen.size();
  }
  return gain;
}

std::vector<std::string> gain_row(const Gain& gain, const NetworkTotal& network, const ResultFile& file) {
  const bool is_whole = gain.launches == network.chosen.size();
  return {
      step_title(network, file),
      gain.over,
      gain.own_us > 0 ? text("{:.2f}×{}", gain.other_us / gain.own_us, is_whole ? "" : " in part") : "none",
      figure(gain.own_us),
      figure(gain.other_us),
      gain.method,
      text("{} of {}", gain.launches, network.chosen.size()),
      gain.left_out};
}

std::string method_note(const std::string& method) {
  if (method == kByReplays) return "Against an earlier run, the two replayed totals are compared.";
  if (method == kByLayersAndMaps) {
    return "auto was not replayed, so against it both sides are sums of layers timed alone, with each map "
           "counted once.";
  }
  return "Against a peer, both sides are sums of layers timed alone, without maps. The peer has its fastest "
         "algorithm that passed, layer by layer.";
}

std::string auto_is_total_note(const Environment& environment) {
  if (!environment.tuning) return "There is no gain over auto where its kernels are the ones replayed.";
  return text(
      "What was replayed is auto with the table {}. For the gain over auto alone, give report a run of "
      "--variants auto, and then this one.",
      environment.tuning->name);
}

}  // namespace

NetworkGains network_gains(const Runs& runs) {
  const ResultFile& file = runs.back().file;
  const ResultsById results = results_by_id(file);
  EntrantsByCase entrants;
  std::set<std::string> peers;
  for (const Result& result : file.results) {
    entrants[result.case_id].push_back(&result);
    if (!result.peer.empty()) peers.insert(result.peer);
  }
  Sheet sheet{{{"network"},
               {"over"},
               {"gain", true},
               {"this µs", true},
               {"other µs", true},
               {"compared"},
               {"launches", true},
               {"left out"}}};
  std::vector<std::string> notes;
  const auto note = [&](const std::string& sentence) {
    if (std::ranges::count(notes, sentence) == 0) notes.push_back(sentence);
  };
  for (const NetworkTotal& network : file.networks) {
    const std::vector<ChosenLayer> layers = chosen_layers(network, results);
    std::vector<Gain> gains;
    if (runs.size() > 1) {
      if (const auto gain = gain_over_run(runs.front(), network, file, results)) gains.push_back(*gain);
    }
    const bool has_auto = !gains.empty() && gains.front().is_over_auto;
    if (replays_auto(network, results)) {
      if (!has_auto) note(auto_is_total_note(file.environment));
    } else if (std::ranges::count(file.results, kAutoName, &Result::variant) == 0) {
      if (!has_auto) note("auto was not run; add it to --variants for the gain over it.");
    } else {
      gains.push_back(gain_over({kAutoName}, network, layers, entrants));
      gains.back().over = auto_title(file.environment);
    }
    for (const std::string& peer : peers) gains.push_back(gain_over({peer, true}, network, layers, entrants));
    for (const Gain& gain : gains) {
      sheet.rows.push_back(gain_row(gain, network, file));
      note(method_note(gain.method));
    }
  }
  if (!file.networks.empty() && peers.empty()) note("No peer was run; --peer adds one.");
  return {without_empty_columns(std::move(sheet)), notes};
}

}  // namespace lb::report
