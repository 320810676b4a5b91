#include <sched.h>

#include <set>
#include <sstream>

#include "support/desk.hpp"

namespace lb::test {
namespace {

using Ids = std::set<std::string>;

constexpr const char* kCostlySweep =
    R"({"version": 1, "clouds": {"ball": {"generate": "shell", "resolution": 4}},
  "cases": [{"cloud": "ball", "op": "conv", "kernel": 1, "channels": 1, "variants": "dear_*"}],
  "networks": {"net": {"cloud": "ball", "channels": 1, "variants": "dear_map", "layers": [{"name": "a", "kernel": 1}]}}})";

Ids tripled_lines() {
  Ids ids{"net/ball/a/fp32/forward/dear_map:schedule_us", "net/ball/fp32/inference:replayed_us"};
  for (const char* line : {"map:schedule_us", "packing:pack_us", "memory:workspace_bytes",
                           "memory:packed_bytes", "memory:schedule_bytes", "memory:schedule_scratch_bytes"}) {
    ids.insert(text("ball/conv/k1/c1/fp32/forward/dear_{}", line));
  }
  return ids;
}

Ids lines_with(const std::string& verdict, const std::string& json) {
  Ids ids;
  for (const JsonNode& line : JsonNode::parse(json, "the verdict").at("cases").items()) {
    if (verdict.empty() || line.at("verdict").string() == verdict) ids.insert(line.at("id").string());
  }
  return ids;
}

std::vector<std::string> commands_in(const std::string& printed) {
  const std::string mark = "  reproduce: ";
  std::vector<std::string> commands;
  std::istringstream lines(printed);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(mark)) commands.push_back(line.substr(mark.size()));
  }
  return commands;
}

}  // namespace

TEST_CASE("a gate names each tripled cost, with a command that shows it alone") {
  Desk desk;
  desk.write("it's.json", kCostlySweep);
  const Ended ended = desk.type(
      Desk::tool(text("gate \"it's.json\" --device cpu --base '{}' --base-plugin '{}' --new-plugin '{}' "
                      "--min-effect 50 --max-time 0.001 "
                      "--label branch=faster --base-label branch=main -o verdict.json -o verdict.md",
                      kBinary, plugin_path("costly_base"), plugin_path("costly_dearer"))));
  INFO(ended.out << ended.err);
  CHECK(ended.status == 1);
  const std::string verdict = desk.read("verdict.json");
  CHECK(lines_with("regressed", verdict) == tripled_lines());
  CHECK(contains(verdict, R"("base_bytes":1024,"new_bytes":3072,"ratio":3,)"));
  const JsonNode root = JsonNode::parse(verdict, "the verdict");
  CHECK(root.at("base").at("labels").at("branch").string() == "main");
  CHECK(root.at("new").at("labels").at("branch").string() == "faster");
  CHECK(root.at("new").at("plugins").items().at(0).at("name").string() == "libcostly_dearer.so");
  CHECK(root.at("criteria").at("min_effect_us").real() <= 0.1);
  CHECK(!contains(verdict + desk.read("verdict.md"), LATTICEBENCH_BUILD_DIR));

  Ids reproduced;
  for (const std::string& command : commands_in(ended.out)) {
    const Ended again = desk.type(command + " --json");
    INFO(command << '\n' << again.out << again.err);
    REQUIRE(again.status == 1);
    const Ids lines = lines_with("", again.out);
    REQUIRE(lines.size() == 1);
    std::string id = *lines.begin();
    if (const size_t config = id.find("/default"); config != std::string::npos)
      id.erase(config, id.find(':') - config);
    reproduced.insert(id);
  }
  CHECK(reproduced == tripled_lines());
}

TEST_CASE("stored runs show each tripled cost") {
  Desk desk;
  desk.write("sweep.json", kCostlySweep);
  for (const char* side : {"base", "dearer"}) {
    desk.succeeds(text("run sweep.json --device cpu --plugin '{}' -o {}.json",
                       plugin_path(text("costly_{}", side)), side));
  }
  const Ended ended = desk.type(Desk::tool("compare base.json dearer.json --min-effect 50 --json"));
  CHECK(ended.status == 1);
  CHECK(lines_with("regressed", ended.out) == tripled_lines());
  check_refused(desk.type(Desk::tool("compare base.json dearer.json --only '*:packing'")), "matches no line");
}

TEST_CASE("a wrong result's command runs it alone, and its verdict names no path") {
  Desk desk;
  const Ended ended = desk.type(
      Desk::tool(text("gate sweep.json --device cpu --base '{}' --plugin '{}' --variants lost_edge --json",
                      kBinary, plugin_path("faulty_cpu"))));
  const std::vector<std::string> commands = commands_in(ended.err);
  REQUIRE(commands.size() == 1);
  const Ended again = desk.type(commands.front() + " -o r.json");
  CHECK(again.status == 3);
  REQUIRE(desk.results().size() == 1);
  CHECK(desk.results().front().status == Status::wrong);

  ResultFile old = read_result_file(desk.path() / "r.json");
  old.results.front().reason = "cannot open /home/someone/kernel.py";
  desk.write("old.json", result_file_text(old));
  CHECK(contains(desk.type(Desk::tool("compare old.json old.json --json")).out,
                 "wrong: cannot open kernel.py"));
}

TEST_CASE("a verdict names the scan that stood in for a street") {
  Desk desk;
  desk.write("mine.xyz", "0 0 0\n0.1 0 0\n1 1 1\n");
  const std::string options = "gate --device cpu --scans mine.xyz --filter street/map/k3/table";
  desk.succeeds(text("run {} -o r.json", options));
  for (const std::string& command :
       {text("gate {} --base '{}'", options, kBinary), text("compare r.json r.json")}) {
    CHECK(contains(desk.type(Desk::tool(command + " --min-effect-us 1e9")).out,
                   "Measured on street (mine.xyz)."));
  }
}

TEST_CASE("work that must share its core is disturbed, and gets no verdict and no ceilings") {
  if (!std::filesystem::exists("/proc/self/schedstat")) return skip("needs the scheduler's accounts");
  // Without tests/calm.
  const std::string on_one_core = text("exec env -u LD_PRELOAD taskset -c {} ", sched_getcpu());
  Desk rival;
  rival.start(on_one_core + "sh -c 'while :; do :; done'");
  Desk desk;
  const auto type = [&](const std::string& command, const std::string& options) {
    return desk.type(text(
        "{}'{}' {} sweep.json --device cpu --plugin '{}' --variants lengthy --min-samples 1 --max-time 0 {}",
        on_one_core, kBinary, command, plugin_path("costly_base"), options));
  };
  CHECK(type("run", "-o r.json").status == 0);
  const ResultFile file = read_result_file(desk.path() / "r.json");
  CHECK(file.results.front().disturbed);
  CHECK(file.environment.copy_bytes_per_s == 0);
  CHECK(contains(type("tune", "-o table.json").err, "Other work disturbed"));
  for (const Ended& ended : {desk.type(Desk::tool("compare r.json r.json --noise 0 --only '*/lengthy'")),
                             type("gate", text("--base '{}' --only '*/lengthy'", kBinary))}) {
    INFO(ended.out << ended.err);
    CHECK(ended.status == 4);
    CHECK(contains(ended.out, "disturbed"));
  }
}

}  // namespace lb::test
