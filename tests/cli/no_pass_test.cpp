#include "support/desk.hpp"

namespace lb::test {
namespace {

std::string report_of(Desk& desk, const std::string& format) {
  const Ended ended = desk.type(Desk::tool("report r.json --format " + format));
  REQUIRE(ended.status == 0);
  return ended.out;
}

// As the first release wrote it.
void make_old(const Desk& desk, const std::string& name) {
  ResultFile file = read_result_file(desk.path() / name);
  file.effort.reset();
  for (Result& result : file.results) {
    if (result.status == Status::unchecked) result.status = Status::passed;
  }
  desk.write(name, result_file_text(file));
}

}  // namespace

TEST_CASE("an unchecked result passes nowhere") {
  Desk desk;
  desk.write("sweep.json", R"({"clouds": {"c": {"generate": "shell", "resolution": 8}},
    "networks": {"n": {"cloud": "c", "channels": 4, "layers": [{"repeat": 2}]}}})");
  const Ended ran = desk.run("--variants lost_edge --filter '*/forward' --brief -o r.json");
  CHECK(ran.status == 0);
  CHECK(contains(ran.out, "1 unchecked"));
  CHECK(contains(ran.out, "inference (unchecked)"));
  CHECK(!contains(ran.out + desk.read("r.json"), "passed"));

  for (const bool old : {false, true}) {
    if (old) make_old(desk, "r.json");
    for (const char* format : {"markdown", "html", "csv", "junit"}) {
      INFO(format << (old ? ", old" : ""));
      const std::string page = report_of(desk, format);
      CHECK(contains(page, "unchecked"));
      CHECK(!contains(page, "passed"));
      CHECK(!contains(page, "Winners"));
    }
    CHECK(contains(report_of(desk, "junit"), R"(tests="2" failures="0" errors="0" skipped="2")"));
    CHECK(!contains(report_of(desk, "bencher"), "latency"));
    check_refused(desk.type(Desk::tool("compare r.json r.json --min-effect 1000")), "was not checked");
  }
}

TEST_CASE("only shards of one effort are merged") {
  Desk desk;
  desk.write("sweep.json", conv_sweep("[4, 8]"));
  const std::vector<std::string> efforts{"--max-time=0", "--brief", "--check-only", "--once"};
  for (const std::string& effort : efforts) {
    for (const int shard : {0, 1}) {
      REQUIRE(desk.run(text("--variants right --configs all {0} --shard {1}/2 -o {1}{0}", effort, shard))
                  .status == 0);
    }
  }
  for (const bool old : {false, true}) {
    for (size_t i = 0; old && i < 2 * efforts.size(); ++i)
      make_old(desk, text("{}{}", i % 2, efforts[i / 2]));
    for (size_t first = 0; first < efforts.size(); ++first) {
      for (size_t second = 0; second < efforts.size(); ++second) {
        const Ended merged =
            desk.type(Desk::tool(text("merge 0{} 1{} -o r.json", efforts[first], efforts[second])));
        INFO(efforts[first] << efforts[second] << merged.err);
        const bool look_alike = first == second || (old && first >= 2 && second >= 2);
        CHECK(merged.status == (look_alike ? 0 : 2));
        CHECK(contains(merged.err, "another effort") == !look_alike);
      }
    }
  }
}

TEST_CASE("a case that no variant ran is stored, merged and reported as a failure") {
  Desk desk;
  desk.write("sweep.json", ball_sweep(R"({"cloud": "ball", "op": ["conv", "max_pool"], "channels": 4})"));
  const std::string variants = GENERATE("'cpu_gather*'", "cpu_gather_gemm");  // not chosen, or declined
  for (const int shard : {0, 1}) {
    CHECK(desk.run(text("--variants {0} --max-time 0 --shard {1}/2 -o {1}.json", variants, shard)).status ==
          3 * shard);
  }
  REQUIRE(desk.type(Desk::tool("merge 0.json 1.json -o r.json")).status == 0);
  const std::string id = "ball/max_pool/k3/c4/fp32/forward";
  CHECK(unrun_cases(desk.results()) == std::vector{id});
  CHECK(contains(report_of(desk, "markdown"), id + " | no variant ran |"));
  CHECK(contains(line_after(report_of(desk, "html"), id), "no variant ran"));
  CHECK(contains(report_of(desk, "junit"), R"(errors="1")"));
  CHECK(contains(line_after(report_of(desk, "csv"), id), ",1,,,,0,"));
  const Ended compared = desk.type(Desk::tool("compare r.json r.json --min-effect 50"));
  CHECK(compared.status == 3);
  CHECK(contains(line_after(compared.out, id), "no variant ran it"));

  desk.write("w.json",
             R"({"version": 1, "waivers": [{"id": "*", "reason": "known", "expires": "9999-12-31"}]})");
  CHECK(desk.type(Desk::tool("compare r.json r.json --min-effect 50 --waivers w.json")).status == 0);
  CHECK(desk.type(Desk::tool("compare 1.json 1.json --waivers w.json")).status == 3);
}

TEST_CASE("a file with no results passes nowhere") {
  Desk desk;
  desk.write("r.json", result_file_text({}));
  check_refused(desk.type(Desk::tool("compare r.json r.json --inconclusive pass")), "has no results");
  CHECK(contains(report_of(desk, "junit"), R"(errors="1")"));
  CHECK(contains(report_of(desk, "markdown"), "Failures"));
}

}  // namespace lb::test
