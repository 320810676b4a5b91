#include "report/peers.hpp"

#include "report/table_of_results.hpp"
#include "support/catch.hpp"

using namespace lb;

namespace {

using Cells = std::vector<std::string>;

// Its time_us would rank it the other way round.
Result metered(const std::string& layer, Pass pass, const std::string& peer, double gpu_us) {
  Result result{.case_id = layer + "/" + name_of(pass), .variant = peer.empty() ? "own" : peer, .peer = peer};
  result.layer.pass = pass;
  result.status = Status::passed;
  result.time_us = Timing{1000 / gpu_us};
  result.activity = Activity{gpu_us, 100};
  result.both_gradients = peer == "joint" && result.layer.is_backward();
  return result;
}

}  // namespace

TEST_CASE("peers are compared by GPU activity, and one that is wrong sets no time") {
  std::vector<Result> results{metered("a", Pass::forward, "", 10),  metered("a", Pass::forward, "x", 20),
                              metered("a", Pass::forward, "y", 30), metered("b", Pass::forward, "", 10),
                              metered("b", Pass::forward, "x", 1),  metered("b", Pass::forward, "y", 80),
                              metered("c", Pass::forward, "", 10)};
  results[4].status = Status::wrong;
  const report::PeerSheets sheets = report::peer_sheets(results);
  CHECK(sheets.layers.rows.at(1) == Cells{"b", "forward", "10.0 (100)", "wrong", "80.0 (100)", "8.00x"});
  CHECK(sheets.summary.rows == std::vector<Cells>{{"forward", "2 of 3", "4.00x", "2.00x", "a"}});
  CHECK_THAT(report::table_of_results(results), Catch::Matches(R"([^]*\* +own [^]* y [^\n]* 3\.00x[^]*)"));
  CHECK(report::table_of_peers({results[0]}).empty());
}

TEST_CASE("backward is both gradients and dgrad's packing, and a launch of both counts once") {
  std::vector<Result> results{metered("a", Pass::dgrad, "", 10),      metered("a", Pass::wgrad, "", 8),
                              metered("a", Pass::dgrad, "apart", 30), metered("a", Pass::wgrad, "apart", 40),
                              metered("a", Pass::dgrad, "joint", 51), metered("a", Pass::wgrad, "joint", 50)};
  results[0].pack_activity_us = 2;
  CHECK(report::peer_sheets(results).layers.rows ==
        std::vector<Cells>{{"a", "backward", "20.0 (200)", "70.0 (200)", "50.0 (100)", "2.50x"}});
  results[5].status = Status::wrong;
  CHECK(report::peer_sheets(results).layers.rows.at(0).back() == "3.50x");
}
