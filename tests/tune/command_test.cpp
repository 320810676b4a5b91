#include "support/desk.hpp"
#include "tune/table.hpp"

namespace lb::test {
namespace {

Ended tune_at(Desk& desk, const std::string& options) {
  return desk.type(Desk::tool("tune sweep.json --device cpu -o t.json " + options));
}

tune::Table table_at(const Desk& desk) { return tune::read_table(desk.path() / "t.json"); }

}  // namespace

TEST_CASE("a table is tuned, added to, and compiled as a header") {
  Desk desk;
  REQUIRE(tune_at(desk, "").status == 0);
  CHECK_FALSE(desk.has("t.json.journal"));
  desk.write("sweep.json", conv_sweep("[8, 12]"));
  REQUIRE(tune_at(desk, "--append").status == 0);
  REQUIRE(desk.type(Desk::tool("export t.json -o t.hpp")).status == 0);
  desk.write("use.cpp", R"(#include "t.hpp"
    using namespace latticebench_tuning;
    static_assert(sizeof kEntries == 3 * sizeof(Entry) && kEntries[2].channels_in == 12 && kEntries[0].kernel[2] == 3);)");
  CHECK(desk.type("'" LATTICEBENCH_CXX "' -std=c++17 -Wall -Wextra -pedantic -Werror -fsyntax-only use.cpp")
            .status == 0);
}

TEST_CASE("run totals a network with a table's winners") {
  Desk desk;
  desk.write("sweep.json", R"({"clouds": {"c": {"generate": "shell", "resolution": 8}},
    "networks": {"n": {"cloud": "c", "channels": 4, "layers": [{"repeat": 3}, {"kernel": 2, "stride": 2}]}}})");
  REQUIRE(tune_at(desk, "").status == 0);
  const Ended ran = desk.type(Desk::tool("run sweep.json --device cpu --tuning t.json -o r.json"));
  REQUIRE(ran.status == 0);
  CHECK(contains(ran.out, "replayed in order"));
  const ResultFile file = read_result_file(desk.path() / "r.json");
  const tune::Table table = table_at(desk);
  REQUIRE(file.results.size() == 2);
  CHECK(file.results[1].config == table.entries.at(1).variant + "-" + table.entries.at(1).config);
  const NetworkTotal& total = file.networks.at(0);
  CHECK(total.chosen.size() == 4);
  CHECK(total.map_us.size() == 2);
  const auto us = [&](size_t i) { return file.results[i].time_us.value_or(Timing{}).median; };
  CHECK(total.layers_us == Approx(3 * us(0) + us(1)).epsilon(1e-3));
}

TEST_CASE("faulty plug-in variants do not win, and fail the tuning") {
  Desk desk;
  const std::string plugin = text("--plugin '{}' ", plugin_path("faulty_cpu"));
  const Ended crashed = tune_at(desk, plugin + "--filter '*/fatal_crash' --filter '*/right'");
  CHECK(crashed.status == 3);
  CHECK(contains(crashed.err, "crashed: ball/conv/k3/c4/fp32/forward/fatal_crash"));
  CHECK(table_at(desk).entries.at(0).variant == "right");

  const std::string before = desk.read("t.json");
  const Ended wrong = tune_at(desk, plugin + "--variants lost_edge");
  CHECK(wrong.status == 3);
  CHECK(contains(wrong.err, "No winner for ball/conv/k3/c4/fp32/forward"));
  CHECK(desk.read("t.json") == before);
  CHECK(desk.type(line_after(wrong.err, "\n  reproduce: ")).status == 3);
}

TEST_CASE("a spent budget is resumed") {
  Desk desk;
  desk.write("sweep.json", conv_sweep("[4, 8, 12]"));
  const Ended first = tune_at(desk, "--budget 0.001");
  CHECK(first.status == 0);
  CHECK(contains(first.err, "2 cases are left"));
  CHECK(table_at(desk).entries.size() == 1);
  check_refused(tune_at(desk, "--resume --seed 5"), "another seed");
  CHECK(contains(tune_at(desk, "--resume").err, "Resuming with 2 measurements"));
  CHECK(table_at(desk).entries.size() == 3);
  CHECK_FALSE(desk.has("t.json.journal"));
}

TEST_CASE("only a whole and faultless tuning drops an entry") {
  Desk desk;
  const auto tune_with = [&](const std::string& options) {
    return tune_at(desk, text("--max-time 0 --plugin '{}' {}", plugin_path("faulty_cpu"), options));
  };
  const auto sweep_of = [](const char* channels, const char* variants) {
    return conv_sweep(text(R"({}, "variants": [{}])", channels, variants));
  };
  desk.write("sweep.json", sweep_of("[4, 8, 12]", R"("cpu_gather_gemm", "right")"));
  REQUIRE(tune_with("").status == 0);
  const tune::Table whole = table_at(desk);
  REQUIRE(whole.entries.size() == 3);

  REQUIRE(tune_with("--budget 0.001").status == 0);
  REQUIRE(table_at(desk).entries.size() == 3);
  for (size_t i = 0; i < 3; ++i) CHECK(table_at(desk).entries[i].time_us == whole.entries[i].time_us);
  CHECK(contains(tune_with("--filter '*/c8/*'").err, "Kept 2 earlier entries"));
  desk.write("sweep.json", sweep_of("4", R"("right", "fatal_crash")"));
  CHECK(tune_with("").status == 3);
  CHECK(table_at(desk).entries.size() == 3);
  desk.write("sweep.json", sweep_of("4", R"("right")"));
  CHECK(tune_with("").status == 0);
  CHECK(table_at(desk).entries.size() == 1);
}

TEST_CASE("a partial tuning keeps another device's table beside its own") {
  Desk desk;
  tune::write_table(desk.path() / "t.json", {.environment = {.device = {.name = "Card A"}}});
  const std::string before = desk.read("t.json");
  CHECK(tune_at(desk, "--budget 0.001").status == 0);
  CHECK(desk.read("t.json.old") == before);
  CHECK(table_at(desk).entries.at(0).cut_short);
}

TEST_CASE("a table of another device is refused before any work") {
  Desk desk;
  tune::Table table;
  table.environment.device = {.kind = DeviceKind::cuda, .name = "Card A"};
  tune::write_table(desk.path() / "t.json", table);
  check_refused(desk.run("--tuning t.json -o r.json"), "t.json: tuned for another device (Card A;");
  CHECK_FALSE(desk.has("r.json.journal"));
  check_refused(tune_at(desk, "--append"), "another device");
  check_refused(desk.run("--tuning sweep.json"), "not a tuning table");
  check_refused(desk.type(Desk::tool("tune sweep.json -o sweep.json")), "the sweep itself");
}

}  // namespace lb::test
