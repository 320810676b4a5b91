#include <algorithm>

#include "report/formats.hpp"
#include "report/network_gains.hpp"
#include "report/network_sheets.hpp"
#include "samples.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

using Rows = std::vector<std::vector<std::string>>;

Result of_layer(const std::string& layer, Pass pass, const std::string& variant, double us) {
  Result result = timed(layer + "/" + name_of(pass), variant, us);
  result.layer_name = layer;
  result.layer.pass = pass;
  result.activity = Activity{us / 2, 999};
  if (variant == "peer") {
    result.peer = "peer 1.0";
    result.both_gradients = result.layer.is_backward();
  } else {
    result.pack_us = 2;
    result.pack_activity_us = 1;
    result.shared_products_us = {{"map of " + variant, variant == "own" ? 10 : 30}};
  }
  return result;
}

// Two copies of the layer a, the first of which has no dgrad, and then b, forward only.
ResultFile trained_network() {
  ResultFile file;
  for (const auto& [variant, us] : {std::pair{"own", 10}, {kAutoName, 14}, {"peer", 60}}) {
    for (const Pass pass : {Pass::forward, Pass::dgrad, Pass::wgrad})
      file.results.push_back(of_layer("a", pass, variant, us));
    file.results.push_back(of_layer("b", Pass::forward, variant, 2 * us));
  }
  file.networks = {
      {"net",
       "street",
       "training",
       Dtype::fp16,
       {"a/forward/own", "a/forward/own", "b/forward/own", "a/dgrad/own", "a/wgrad/own", "a/wgrad/own"},
       {{"k3", 10}},
       82,
       10,
       80}};
  return file;
}

Result& result_named(ResultFile& file, const std::string& id) {
  return *std::ranges::find(file.results, id, &Result::id);
}

// Without the network's title.
Rows gains_of(const report::Runs& runs) {
  Rows rows = report::network_gains(runs).sheet.rows;
  for (auto& row : rows) row.erase(row.begin());
  return rows;
}

}  // namespace

TEST_CASE("a report of a network opens with its total and where the time goes") {
  ResultFile file = trained_network();
  CHECK(report::network_sheet(file).rows == Rows{{"net on street, fp16 training", "80.0", "6", "92.0", "43%",
                                                  "11%", "22%", "13%", "11%", "a ×2 (65%), b (24%)"}});
  result_named(file, "b/forward/auto").status = Status::wrong;
  const report::Runs runs{{"r", file}, {"r", file}};
  for (const std::string& page : {report::markdown_report(runs), report::html_report(runs)}) {
    std::vector<size_t> places;
    for (const char* part : {"b/forward/auto", "a ×2 (65%)", " in part", "geometric mean of"})
      places.push_back(page.find(part));
    CHECK(std::ranges::is_sorted(places));
    CHECK(places.back() != std::string::npos);
  }
}

TEST_CASE("a gain sets like against like, with a map and a call for both gradients counted once") {
  CHECK(gains_of({{"r", trained_network()}}) ==
        Rows{{"auto", "1.52×", "92.0", "140.0", "layers and maps", "6 of 6"},
             {"peer 1.0", "4.39×", "41.0", "180.0", "layers' GPU activity", "6 of 6"}});
}

TEST_CASE("a layer that a rival lacks, or that was disturbed, leaves both sums and is named") {
  ResultFile file = trained_network();
  result_named(file, "a/wgrad/auto").disturbed = true;
  result_named(file, "a/forward/peer").status = Status::wrong;
  file.results.pop_back();
  CHECK(gains_of({{"r", file}}) == Rows{{"auto", "1.64× in part", "56.0", "92.0", "layers and maps", "3 of 6",
                                         "disturbed: a ×2 backward"},
                                        {"peer 1.0", "3.33× in part", "18.0", "60.0", "layers' GPU activity",
                                         "3 of 6", "not run: b forward; wrong: a ×2 forward"}});
  for (Result& result : file.results) result.status = Status::unchecked;
  CHECK(gains_of({{"r", file}}).at(0).at(1) == "none");
}

TEST_CASE("a table's gain over auto is of two replays, on the same input") {
  ResultFile plain = trained_network();
  std::erase_if(plain.results, [](const Result& result) { return result.variant != "own"; });
  CHECK(contains(report::markdown_report({{"r", plain}}), "auto was not run"));
  for (Result& result : plain.results) result.variant = kAutoName;
  ResultFile tuned = plain;
  tuned.environment.tuning = {"table.json", "11"};
  tuned.networks[0].replayed_us = 64;
  CHECK(gains_of({{"t", tuned}}).empty());
  CHECK(contains(report::markdown_report({{"t", tuned}}), "auto with the table table.json"));
  CHECK(gains_of({{"p", plain}, {"t", tuned}}) ==
        Rows{{"auto, in p", "1.25×", "64.0", "80.0", "replays", "6 of 6"}});
  plain.networks[0].disturbed = true;
  CHECK(gains_of({{"p", plain}, {"t", tuned}}) ==
        Rows{{"auto, in p", "none", "replays", "0 of 6", "a replay was disturbed"}});
  plain.results[0].input_digest = "another";
  CHECK(gains_of({{"p", plain}, {"t", tuned}}).empty());
}

}  // namespace lb::test
