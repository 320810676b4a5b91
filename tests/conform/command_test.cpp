#include <set>

#include "support/desk.hpp"

namespace lb::test {
namespace {

Ended conform_faults(Desk& desk, const std::string& options) {
  return desk.type(
      Desk::tool(text("conform --device cpu --plugin '{}' {}", plugin_path("edge_faults"), options)));
}

bool is_on(const Result& result, const std::set<std::string>& clouds) {
  return clouds.contains(result.cloud);
}

}  // namespace

TEST_CASE("the example plug-in conforms in both configurations, and leaves no file") {
  Desk desk;
  const Ended ended = desk.type(Desk::tool(text("conform --plugin '{}'", plugin_path("example_cpu"))));
  INFO(ended.out << ended.err);
  CHECK(ended.status == 0);
  CHECK(glob_matches("*passed * 2 * 0", line_after(ended.out, "\nexample_cpu  ")));
  CHECK(contains(ended.out, "example_cpu declined:\n  has plain dense weights only\n    groups=2,"));
  CHECK(!desk.has("latticebench-failures"));
}

TEST_CASE("a kernel that is wrong at one edge fails there, and only there") {
  const std::map<std::string, std::function<bool(const Result&)>> edges{
      {"edge_no_rows", [](const Result& r) { return r.rows_out == 0; }},
      {"edge_one_row", [](const Result& r) { return r.rows_out == 1; }},
      {"edge_many_rows", [](const Result& r) { return r.rows_out > 65'536; }},
      {"edge_many_taps", [](const Result& r) { return r.layer.window.taps() > 32; }},
      {"edge_dilation", [](const Result& r) { return r.layer.window.dilation[1] > 1; }},
      {"edge_odd_width", [](const Result& r) { return r.layer.channels_in > 256; }},
      {"edge_bias_relu", [](const Result& r) { return r.layer.bias && r.layer.relu; }},
      {"edge_scale_tail",
       [](const Result& r) { return r.layer.scale_shift && r.layer.channels_out % 4 != 0; }},
      {"edge_residual_alone", [](const Result& r) { return r.layer.residual && r.edges == 0; }},
      {"edge_negative",
       [](const Result& r) {
         return is_on(r, {"negative", "distant", "far-apart", "mixed"});
       }},
      {"edge_empty_item",
       [](const Result& r) {
         return is_on(r, {"empty-items", "many-items", "mixed"});
       }},
      {"edge_config", [](const Result& r) { return r.config == "wide" && r.rows_out == 257; }},
      {"edge_plan", [](const Result& r) { return r.status == Status::crashed && r.layer.op == Op::conv; }}};
  Desk desk;
  const Ended ended = conform_faults(desk, "--variants 'edge_*' --max-failures 0 -o r.json");
  INFO(ended.out << ended.err);
  CHECK(ended.status == 3);
  std::set<std::string> caught;
  for (const Result& result : desk.results()) {
    if (result.status == Status::passed) continue;
    INFO(result.id);
    REQUIRE(edges.contains(result.variant));
    CHECK(edges.at(result.variant)(result));
    caught.insert(result.variant);
  }
  CHECK(caught.size() == edges.size());
}

TEST_CASE("a failure comes with commands that fail again") {
  Desk desk;
  const Ended ended = conform_faults(desk, "--variants edge_bias_relu --max-failures 1");
  CHECK(ended.status == 3);
  for (const char* label : {"reproduce: ", "replay: "}) {
    const Ended again = desk.type(line_after(ended.err, label));
    INFO(label << again.err);
    CHECK(again.status == 3);
    CHECK(contains(again.out + again.err, "wrong"));
  }
}

TEST_CASE("a hang costs one time-out") {
  Desk desk;
  const Ended ended = conform_faults(desk, "--variants hangs --timeout 2 --max-failures 0 -o r.json");
  CHECK(ended.status == 3);
  const std::vector<Result> results = desk.results();
  CHECK(std::ranges::count(results, Status::timeout, &Result::status) == 1);
  CHECK(contains(ended.out, "its other cases were not tried"));
}

TEST_CASE("a variant that accepts nothing does not conform, even beside one that does") {
  Desk desk;
  const Ended ended = conform_faults(desk, "--variants 's*'");
  INFO(ended.out << ended.err);
  CHECK(ended.status == 3);
  CHECK(contains(line_after(ended.out, "\nsound  "), "passed"));
  CHECK(contains(line_after(ended.out, "\nshy  "), "accepted nothing"));
  CHECK(contains(ended.out, "shy declined:\n  is \\x1b[31mshy\n    every fp32 conv forward"));
}

TEST_CASE("the results of a variant that accepts nothing are no pass") {
  Desk desk;
  CHECK(conform_faults(desk, "--variants shy -o r.json").status == 3);
  CHECK(unrun_cases(desk.results()).size() == 1);
}

TEST_CASE("conform replaces no input") {
  Desk desk;
  std::filesystem::copy_file(plugin_path("edge_faults"), desk.path() / "mine.so");
  std::filesystem::create_symlink("mine.so", desk.path() / "link.json");
  std::filesystem::create_symlink("mine.so", desk.path() / "conform-cpu.json");
  for (const std::string options : {"-o link.json", "--failures ."})
    check_refused(desk.type(Desk::tool("conform --plugin mine.so --variants shy " + options)), "plug-in");
}

TEST_CASE("conform never succeeds without checking something") {
  Desk desk;
  const Ended elsewhere = conform_faults(desk, "--variants elsewhere");
  CHECK(elsewhere.status == 3);
  CHECK(contains(elsewhere.err, "Not checked"));
  check_refused(desk.type(Desk::tool("conform")), "--plugin FILE, --peer NAME or --variants GLOB");
  check_refused(conform_faults(desk, "--variants shie"), "the nearest is \"shy\"");
}

}  // namespace lb::test
