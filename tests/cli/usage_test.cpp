#include "support/desk.hpp"

namespace lb::test {

TEST_CASE("bad input gets one message and status 2") {
  Desk desk;
  desk.write("folder/file", "");
  const std::map<std::string, std::string> by_options{{"--filter 'street*'", "matches nothing"},
                                                      {"--variants cpu_pol", "\"cpu_pool\""},
                                                      {"--shard 2/2", "I from 0 to N-1"},
                                                      {"--shard 1", "I/N"},
                                                      {"--timeout 0", "--timeout"},
                                                      {"--timing hot", "--timing"},
                                                      {"--resume", "needs the -o"},
                                                      {"--brief --once", "--brief"},
                                                      {"-o folder", "a folder"},
                                                      {"-o sweep.json", "the sweep itself"},
                                                      {"-o folder/file/r.json", "cannot write"},
                                                      {"--plugin absent.so", "absent.so"},
                                                      {"--plugin sweep.json", "cannot load"},
                                                      {"--colour", "--colour"}};
  for (const auto& [options, cause] : by_options) check_refused(desk.run(options), cause);
  check_refused(desk.type(Desk::tool("run absent.json")), "absent.json");
  check_refused(desk.type(Desk::tool("run sweep.json --device gpu")), "expected auto");
  check_refused(desk.type(Desk::tool("run sweep.json --device cuda:999")), "cuda:999");
  check_refused(desk.type(Desk::tool("worker 3<&-")), "never by hand");

  desk.write("cut.bin", std::string(30, '\0'));
  const auto with_file = [](const char* file) {
    return text(R"({{"version": 1, "clouds": {{"c": {{"files": ["{}"], "voxel": 1}}}},
                    "cases": [{{"cloud": "c", "op": "conv", "kernel": 3, "channels": 4}}]}})",
                file);
  };
  const std::map<std::string, std::string> by_sweep{
      {with_file("absent.bin"), "absent.bin"},
      {with_file("cut.bin"), "cut.bin"},
      {conv_sweep().substr(0, 60), "sweep.json"},
      {conv_sweep(R"(4, "strid": 2)"), "\"stride\""},
      {conv_sweep(R"(4, "variants": "cpu_gather")"), "cpu_gather_gemm"},
      {conv_sweep("8193"), "8192"},
      {std::string(100'000, '['), "32"}};
  for (const auto& [sweep, cause] : by_sweep) {
    desk.write("sweep.json", sweep);
    check_refused(desk.type(Desk::tool("run sweep.json -o r.json")), cause);
    CHECK(!desk.has("r.json.journal"));
  }
}

TEST_CASE("list names the variants and the devices") {
  Desk desk;
  const std::string listing =
      desk.type(Desk::tool(text("list --json --plugin '{}'", plugin_path("example_cpu")))).out;
  CHECK(contains(line_after(listing, R"("name":"example_cpu")"), R"("passes":["forward","one_shot"])"));
  CHECK(contains(listing, R"("kind":"cpu")"));
}

TEST_CASE("a dry run lists cases and memory for any device, and runs and writes nothing") {
  Desk desk;
  desk.write("sweep.json", conv_sweep("[4, 1024]"));
  const Ended ended = desk.run("--variants fatal_crash --dry-run -o r.json");
  CHECK(ended.status == 0);
  CHECK(contains(ended.out, "ball/conv/k3/c1024/fp32/forward"));
  CHECK(!desk.has("r.json"));
  // Each of the three fills has 108 MiB of weights, and so have the buffers that variants see.
  CHECK(std::stod(line_after(ended.out, "about ")) == Approx(4 * 108).epsilon(0.05));
  CHECK(desk.type(Desk::tool("run sweep.json --dry-run --device cuda:7")).status == 0);
}

TEST_CASE("--once launches once, in the process that was started") {
  Desk desk;
  const Ended ended = desk.type("echo $$ > pid && " + Desk::run_line("--variants held --once"));
  CHECK(ended.status == 0);
  CHECK(ended.out.starts_with(text("running 4 channels in process {}.\n", std::stoi(desk.read("pid")))));
  CHECK(ended.out.rfind("running") == 0);
  CHECK(desk.run("--variants nan --once").status == 3);
}

}  // namespace lb::test
