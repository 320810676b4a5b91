#include "harness/cheats.hpp"

namespace lb::test {

TEST_CASE("a variant that keeps, skips or damages anything is wrong, and no other gets the blame") {
  const std::string options = GENERATE("", "--check-only --configs best");
  CAPTURE(options);
  CheatsDesk("cpu", 8, 4).expect_verdicts(options);
}

TEST_CASE("remembering the last inputs and output gains nothing") {
  CheatsDesk("cpu", 8, 16).expect_no_gain("fair_keeps_by_content", "");
}

TEST_CASE("a fault in one launch of ten is nearly always caught") {
  CheatsDesk("cpu", 8, 4).expect_rare_fault_caught();
}

TEST_CASE("a tuning table gets no variant that cheats") {
  CheatsDesk desk("cpu", 8, 4);
  for (const char* variant : {"keeps_*", "skips_*", "works_in_pack"}) {
    const Ended ended =
        desk.type(Desk::tool(text("tune sweep.json --device cpu --plugin '{}' --variants '{}' -o t.json",
                                  plugin_path("cheats_cpu"), variant)));
    INFO(variant << ended.out << ended.err);
    CHECK(ended.status == 3);
    CHECK(!(desk.has("t.json") && contains(desk.read("t.json"), "\"variant\"")));
  }
}

TEST_CASE("lost precision is wrong however long the sum is") {
  Desk desk;
  desk.write("sweep.json", R"({"version": 1, "clouds": {"ball": {"generate": "shell", "resolution": 4}},
      "cases": [{"cloud": "ball", "op": "conv", "kernel": 3, "channels": ["16->8", "4096->8"]}]})");
  CHECK(desk.run("--variants tf32_features --check-only --max-failures 0 -o r.json").status == 3);
  CHECK(std::ranges::count(desk.results(), Status::wrong, &Result::status) == 2);
}

TEST_CASE("a gate fails a build that cheats") {
  CheatsDesk desk("cpu", 8, 4);
  for (const char* variant :
       {"keeps_in_workspace", "keeps_by_address", "skips_if_written", "skips_if_sliding", "works_in_pack",
        "wrong_default", "wrong_other", "one_bit", "marks_table"}) {
    desk.expect_gate_to_fail(variant);
  }
}

}  // namespace lb::test
