#include "report/formats.hpp"
#include "report/peers.hpp"
#include "report/table_of_networks.hpp"
#include "report/table_of_results.hpp"
#include "samples.hpp"
#include "support/catch.hpp"

namespace lb::test {
namespace {

ResultFile with_sources(const std::string& case_id) {
  return {.environment = {.labels = {{"branch", "faster-maps"}},
                          .plugins = {{"mine.so", "1111"}, {"yours.so", "2222"}},
                          .tuning = SourceFile{"table.json", "3333"}},
          .clouds = {{"street", {.files = {{"000042.bin", "4444"}}}}},
          .results = {timed(case_id, "v", 10)},
          .networks = {{"net", "street", "inference", Dtype::fp16, {case_id + "/v"}, {}, 10, 0, 11}}};
}

report::Runs joined_with(const ResultFile& next) {
  report::Runs runs{{"a", with_sources("a")}};
  report::add_file(runs, "b", next);
  return runs;
}

}  // namespace

TEST_CASE("every report that has words tells what was measured") {
  const report::Runs runs{{"r", with_sources("a")}};
  for (const auto write :
       {report::html_report, report::markdown_report, report::csv_report, report::junit_report}) {
    for (const char* part :
         {"branch", "faster-maps", "mine.so", "2222", "table.json", "3333", "000042.bin", "4444"})
      CHECK(contains(write(runs), part));
  }
  CHECK(contains(report::markdown_report(runs), "| net on street (000042.bin), fp16 inference |"));
  CHECK(contains(report::csv_report(runs), ",wall_us,disturbed,labels,plugins,tuning,cloud_files\n"));
}

TEST_CASE("other plug-ins, another table or other scans make another run, and other labels do not") {
  ResultFile shard = with_sources("b");
  std::swap(shard.environment.plugins[0], shard.environment.plugins[1]);
  shard.environment.labels["branch"] = "faster";
  shard.clouds["room"].files = {{"room.ply", "5555"}};
  REQUIRE(joined_with(shard).size() == 1);
  CHECK(joined_with(shard)[0].file.environment.labels.at("branch") == "faster-maps, faster");

  std::vector<ResultFile> others(4, shard);
  others[0].environment.plugins[0].digest = "0000";
  others[1].environment.tuning.reset();
  others[2].clouds["street"].files[0].digest = "0000";
  others[3].clouds["street"].files.clear();
  for (const ResultFile& other : others) CHECK(joined_with(other).size() == 2);
}

TEST_CASE("a disturbed time is marked wherever it shows, and is in no ratio") {
  const ResultFile quiet = with_sources("a");
  ResultFile busy = quiet;
  busy.results[0].disturbed = true;
  const auto pages_of = [](const ResultFile& file) {
    const report::Runs runs{{"r", file}};
    return std::vector{report::table_of_results(file.results),
                       report::table_of_network(file.networks[0], file.results), report::html_report(runs),
                       report::markdown_report(runs), report::junit_report(runs)};
  };
  for (const std::string& page : pages_of(quiet)) CHECK(!contains(page, "disturbed"));
  for (const std::string& page : pages_of(busy)) CHECK(contains(page, "disturbed"));
  CHECK(contains(report::markdown_report({{"r", busy}}), "| v (disturbed) |"));
  CHECK(contains(report::csv_report({{"r", busy}}), ",1,branch="));
  CHECK(report::changes_of({{"a", quiet}, {"b", quiet}}).size() == 1);
  CHECK(report::changes_of({{"a", quiet}, {"b", busy}}).empty());
  CHECK(report::changes_of({{"a", busy}, {"b", quiet}}).empty());

  // The disturbed peer may have been the fastest.
  std::vector<Result> results{timed("a/forward", "own", 10), timed("a/forward", "x", 900),
                              timed("a/forward", "y", 50)};
  results[1].peer = "x";
  results[2].peer = "y";
  results[1].disturbed = true;
  CHECK(report::peer_sheets(results).layers.rows.at(0) ==
        std::vector<std::string>{"a", "forward", "10.0", "disturbed", "50.0", "-"});
}

}  // namespace lb::test
