#include "support/desk.hpp"
#include "support/gpu.hpp"

namespace lb::test {
namespace {

Ended run_on_gpu(Desk& desk, const std::string& plugin, const std::string& options) {
  return desk.type(Desk::tool(
      text("run sweep.json --device cuda -o r.json --plugin '{}' {}", plugin_path(plugin), options)));
}

}  // namespace

TEST_CASE("an illegal address and an endless kernel cost one result each") {
  if (!gpu_or_skip()) return;
  Desk desk;
  const Ended ended = run_on_gpu(desk, "faulty_cuda", "--variants 'faulty_*' --timeout 3 --max-failures 0");
  INFO(ended.out << ended.err);
  CHECK(ended.status == 3);
  const std::map<std::string, std::pair<Status, std::string>> expected{
      {"faulty_none", {Status::passed, ""}},
      {"faulty_unwritten_row", {Status::wrong, "nan"}},
      {"faulty_past_end", {Status::wrong, "past its end"}},
      {"faulty_changed_input", {Status::wrong, "was changed"}},
      {"faulty_illegal_address", {Status::crashed, "illegal"}},
      {"faulty_none_between", {Status::passed, ""}},
      {"faulty_endless", {Status::timeout, "no progress"}},
      {"faulty_none_after", {Status::passed, ""}}};
  const auto results = desk.by_variant();
  for (const auto& [variant, outcome] : expected) {
    INFO(variant);
    CHECK(results.at(variant).status == outcome.first);
    CHECK(contains(results.at(variant).reason, outcome.second));
  }
}

TEST_CASE("a worker in an endless kernel ends with its supervisor") {
  if (!gpu_or_skip()) return;
  Desk desk;
  desk.start(Desk::tool(text("run sweep.json --device cuda --plugin '{}' --variants faulty_endless",
                             plugin_path("faulty_cuda"))));
  REQUIRE(eventually([&] { return contains(desk.read(".err"), "spinning"); }));
  desk.send(SIGKILL);
  const int worker = std::stoi(line_after(desk.finish().err, "spinning in process "));
  CHECK(eventually([&] { return is_gone(worker); }));
}

TEST_CASE("a network's result says if its map waits for the host") {
  if (!gpu_or_skip()) return;
  Desk desk;
  desk.write("sweep.json", R"({"version": 1, "clouds": {"c": {"generate": "shell", "resolution": 8}},
      "networks": {"n": {"cloud": "c", "channels": 16, "dtype": "fp16", "step": "inference", "layers": [{"channels": 16}]}}})");
  const Ended ended = desk.type(Desk::tool("run sweep.json --device cuda -o r.json --variants '*'"));
  INFO(ended.out << ended.err);
  const auto results = desk.by_variant();
  CHECK(results.at("gather_gemm_scatter").network_synchronises);
  CHECK_FALSE(results.at("fetch_on_demand").network_synchronises);
}

TEST_CASE("the CUDA example is right in every configuration") {
  if (!gpu_or_skip()) return;
  Desk desk;
  desk.write("sweep.json", ball_sweep(R"(
      {"cloud": "ball", "op": ["conv", "conv_transposed"], "kernel": 3, "stride": 2, "channels": "5->3", "bias": true,
       "activation": "relu", "dtype": ["fp32", "fp16"], "pass": ["forward", "one_shot"]})"));
  const Ended ended = run_on_gpu(desk, "example_cuda", "--variants example_cuda --configs all");
  INFO(ended.out << ended.err);
  CHECK(std::ranges::count(desk.results(), Status::passed, &Result::status) == 16);
}

}  // namespace lb::test
