#include "samples.hpp"
#include "stats/waivers.hpp"
#include "sweep/case_folder.hpp"
#include "tune/table.hpp"

namespace lb::test {

TEST_CASE("stored results survive reading and writing") {
  const std::string name = GENERATE("result.json", "failed.json", "shard-0.json", "after.json");
  INFO(name);
  const SampleDesk desk;
  write_result_file(desk.path() / "again.json", read_result_file(desk.path() / name));
  check_kept(desk.json(name), desk.json("again.json"));
}

TEST_CASE("stored shards merge as they did") {
  SampleDesk desk;
  desk.succeeds("merge shard-1.json shard-0.json -o again.json");
  check_kept(desk.json("after.json"), desk.json("again.json"));
}

TEST_CASE("a stored sweep means the cases that it meant") {
  SampleDesk desk;
  desk.succeeds("run sweep.json --device cpu --check-only -o again.json");
  const Json stored = desk.json("result.json"), today = desk.json("again.json");
  check_kept(stored.at("clouds"), today.at("clouds"));
  for (const char* key : {"seed", "timing"}) {
    check_kept(stored.at("environment").at(key), today.at("environment").at(key), key);
  }
  const std::vector<Result> now = desk.results("again.json");
  for (const Result& then : desk.results("result.json")) {
    INFO(then.id);
    const auto same = std::ranges::find(now, then.case_id, &Result::case_id);
    REQUIRE(same != now.end());
    CHECK((same->layer == then.layer));
    CHECK(same->rows_in == then.rows_in);
    CHECK(same->rows_out == then.rows_out);
    CHECK(same->edges == then.edges);
    CHECK(same->input_digest == then.input_digest);
  }
}

TEST_CASE("a stored case folder gives the output that it gave, and survives reading and writing") {
  SampleDesk desk;
  desk.succeeds("apply case --out out");
  CHECK(contains(desk.read(".out"), "expected.npy: passed"));
  CHECK((desk.read("out/features.npy") == desk.read("case/expected.npy")));

  const CaseFolder folder = read_case_folder(desk.path() / "case");
  write_case_folder(desk.path() / "again", folder.posed.problem, folder.inputs);
  check_kept(desk.json("case/layer.json"), desk.json("again/layer.json"));
  for (const std::string array : {"coords.npy", "features.npy", "weights.npy"}) {
    INFO(array);
    CHECK((desk.read("again/" + array) == desk.read("case/" + array)));
  }
}

TEST_CASE("stored results and waivers give the verdict that they gave, with the floor of that time") {
  SampleDesk desk;
  desk.succeeds("compare before.json after.json --waivers waivers.json --min-effect-us 1 -o again.json");
  check_kept(desk.json("verdict.json"), desk.json("again.json"));
}

TEST_CASE("stored waivers open whole") {
  const SampleDesk desk;
  Json today;
  for (const stats::Waiver& waiver : stats::read_waivers(desk.path() / "waivers.json")) {
    today.push_back({{"id", waiver.pattern},
                     {"reason", waiver.reason},
                     {"expires", waiver.expires},
                     {"up_to_percent", std::lround(100 * waiver.up_to.value_or(0))}});
  }
  check_kept(desk.json("waivers.json").at("waivers"), today);
}

TEST_CASE("a stored tuning table survives reading and writing") {
  const SampleDesk desk;
  tune::write_table(desk.path() / "again.json", tune::read_table(desk.path() / "tuning.json"));
  check_kept(desk.json("tuning.json"), desk.json("again.json"));
}

}  // namespace lb::test
