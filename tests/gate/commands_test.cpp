#include "support/desk.hpp"

namespace lb::test {
namespace {

constexpr const char* kOldBuild = LATTICEBENCH_SOURCE_DIR "/tests/gate/protocol_1_build";
// Real times vary, so verdicts on them are asked only with a limit that no noise reaches.
constexpr const char* kAnyTimePasses = "--max-time 0 --min-samples 1 --min-effect-us 1e9";

Ended expect(Desk& desk, int status, const std::string& arguments) {
  Ended ended = desk.type(Desk::tool(arguments));
  INFO(arguments << '\n' << ended.out << ended.err);
  CHECK(ended.status == status);
  return ended;
}

std::string own_gate(const std::string& options) {
  return text("gate sweep.json --base '{}' --device cpu {} {}", kBinary, kAnyTimePasses, options);
}

std::string variant_sweep(const std::string& variants) {
  return ball_sweep(
      text(R"({{"cloud": "ball", "op": "conv", "kernel": 3, "channels": 4, "variants": [{}]}})", variants));
}

}  // namespace

TEST_CASE("the program gates itself on the CPU") {
  Desk desk;
  const Ended ended =
      expect(desk, 0, own_gate(text("--processes {} -o verdict.md -o verdict.json", GENERATE(1, 10))));
  CHECK(contains(ended.out, "Measured in pairs of fresh processes"));
  CHECK(contains(desk.read("verdict.md"), "| passed | ball/conv/k3/c4/fp32/forward/"));
  CHECK(contains(desk.read("verdict.json"), R"("pairs_us":{"base":[)"));
}

TEST_CASE("a change may add a variant together with its case") {
  Desk desk;
  desk.write("sweep.json", variant_sweep(R"("auto", "steady")"));
  const std::string plugin = plugin_path("trial_cpu_base");
  CHECK(contains(expect(desk, 0, own_gate(text("--new-plugin '{}'", plugin))).out,
                 "Verdict: passed (1 unmatched, "));
  CHECK(contains(expect(desk, 2, own_gate(text("--base-plugin '{}'", plugin))).err, "the new build: "));
}

TEST_CASE("a faulty variant fails the gate, and its neighbours are still timed") {
  Desk desk;
  desk.write("sweep.json", variant_sweep(R"("right", "one_bad_config", "lost_edge", "fatal_crash")"));
  const Ended ended = expect(desk, 3, own_gate(text("--plugin '{}'", plugin_path("faulty_cpu"))));
  CHECK(line_after(ended.out, "Verdict: ") == "failed (3 failed, 4 passed)");
}

TEST_CASE("builds that speak protocol 1 can be gated") {
  Desk desk;
  const std::string gate = text("gate sweep.json --base '{0}' --new '{0}' ", kOldBuild);
  expect(desk, 0, gate + "--plugin slower");
  CHECK(contains(expect(desk, 0, gate + "--base-plugin slower").out, "1 improved"));
  CHECK(contains(expect(desk, 1, gate + "--new-plugin slower").out, "+10.0%"));
  expect(desk, 0, gate + "--new-plugin slower --min-effect 15");

  desk.write("waivers.json",
             R"({"version": 1, "waivers": [{"id": "*/old", "reason": "known", "expires": "9999-12-31"}]})");
  expect(desk, 0, gate + "--new-plugin slower --waivers waivers.json");
  CHECK(contains(expect(desk, 3, gate + "--new-plugin crashes --waivers waivers.json").out, "exit status 7"));
  CHECK(
      contains(expect(desk, 0, text("gate sweep.json --new '{}' --calibrate", kOldBuild)).out, "detectable"));
}

TEST_CASE("a gate that cannot be run says why") {
  Desk desk;
  const auto gate = [&](const std::string& options) {
    return desk.type(Desk::tool("gate sweep.json " + options));
  };
  const std::string old_base = text("--base '{}' --device cpu", kOldBuild);
  check_refused(gate(""), "--base is required");
  check_refused(gate("--base ./absent"), "the base build: ./absent: cannot start");
  check_refused(gate("--base true"), "not a latticebench");
  check_refused(gate(old_base), "another device");
  check_refused(gate(old_base + " --calibrate"), "takes no --base");
  check_refused(gate("--calibrate --processes 3"), "an even number");
  check_refused(gate("--calibrate -o ./sweep.json"), "would replace an input");
  check_refused(desk.type("export PROTOCOL=1000 && " + Desk::tool("gate sweep.json " + old_base)),
                "speaks protocol 1000");
}

TEST_CASE("the gate's trial fails when the planted slowdown is missed") {
  Desk desk;
  const Ended ended = desk.type(text(
      "'{}/scripts/gate_trial' --build '{}' --device cpu --planted 1 --unchanged 1 -- --filter 'trial*' {}",
      LATTICEBENCH_SOURCE_DIR, LATTICEBENCH_BUILD_DIR, kAnyTimePasses));
  INFO(ended.out << ended.err);
  CHECK(contains(line_after(ended.out, "1 unchanged gates"), "1 passed"));
  CHECK(contains(ended.out, "planted_map:schedule_us regressed in 0 of 1"));
  CHECK(ended.status == 1);
}

TEST_CASE("shards are run, merged and compared") {
  Desk desk;
  desk.write("sweep.json", conv_sweep("[4, 8]"));
  for (const int shard : {0, 1}) {
    expect(desk, 0, text("run sweep.json --device cpu --max-time 0 --shard {0}/2 -o {0}.json", shard));
  }
  check_refused(desk.type(Desk::tool("merge 1.json -o runs/whole.json")), "missing shard 0/2");
  expect(desk, 0, "merge 1.json 0.json -o runs/whole.json");

  ResultFile slower = read_result_file(desk.path() / "runs/whole.json");
  Timing& timing = slower.results.back().time_us.value();
  timing.median = 2 * timing.median + 2;
  desk.write("slower.json", result_file_text(slower));
  expect(desk, 0, "compare runs runs/whole.json --noise 1");
  CHECK(contains(expect(desk, 1, "compare runs slower.json --json").out,
                 text(R"({{"id":"{}","verdict":"regressed")", slower.results.back().id)));
  expect(desk, 3, "compare runs 0.json");
  expect(desk, 4, "compare runs runs --min-effect-us 0");
  expect(desk, 2, "compare runs slower.json -o slower.json");
  expect(desk, 2, "compare runs slower.json -o runs/verdict.json");
}

}  // namespace lb::test
