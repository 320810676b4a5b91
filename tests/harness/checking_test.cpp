#include <omp.h>

#include "support/desk.hpp"
#include "sweep/case_folder.hpp"
#include "variants/plugin/library.hpp"
#include "worker/local_worker.hpp"

namespace lb::test {
namespace {

using harness::Effort;

std::vector<Result> measure(const std::string& plugin, const std::string& sweep,
                            const worker::JobChoice& choice, const Effort& effort = Effort::check_only(),
                            uint64_t seed = 0) {
  omp_set_num_threads(1);
  const Scratch scratch;
  VariantList variants;
  plugin::add_library_variants(plugin_path(plugin), variants);
  const auto worker = worker::make_local_worker(
      {.sweep = scratch.write("sweep.json", sweep), .selection = choice, .device = "cpu", .seed = seed},
      variants);
  std::vector<Result> results;
  for (const worker::Job& job : worker->greeting().jobs) {
    for (const worker::Job& single : single_jobs(*worker, job))
      results.push_back(worker->measure(single, effort));
  }
  return results;
}

Result measure_faulty(const std::string& variant, const Effort& effort = Effort::check_only()) {
  return measure("faulty_cpu", conv_sweep(), {.variants = variant}, effort).at(0);
}

constexpr Effort kQuick{.costs = false, .min_samples = 3, .max_seconds = 0.001};

}  // namespace

TEST_CASE("the checker names each planted fault, whatever the seed and the width") {
  const std::map<std::string, std::vector<std::string>> findings{
      {"lost_edge", {"exact fill", "voxel", "channel"}},
      {"mirrored_taps", {"exact fill", "voxel"}},
      {"unwritten_row", {"exact fill", "got -nan"}},
      {"nan", {"got nan", "; 1 of"}},
      {"past_end", {"output: written 1 bytes past its end"}},
      {"before_start", {"output: written 1 bytes before its start"}},
      {"past_workspace", {"workspace: written"}},
      {"changed_input", {"features: was changed"}},
      {"fp16_sums", {"sparse fill"}},
      {"dirty_workspace", {"nan", "; 1 of"}},
      {"varying", {"claims to be deterministic"}}};
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const std::string sweep = conv_sweep(R"([4, "7->13"])");
    for (const Result& result :
         measure("faulty_cpu", sweep, {.variants = "right"}, Effort::check_only(), seed)) {
      CHECK(result.status == Status::passed);
      CHECK(result.reason.empty());
    }
    for (const auto& [variant, words] : findings) {
      const auto results = measure("faulty_cpu", sweep, {.variants = variant}, Effort::check_only(), seed);
      REQUIRE(results.size() == 2);
      for (const Result& result : results) {
        INFO(result.id << " seed " << seed << ": " << result.reason);
        CHECK(result.status == Status::wrong);
        for (const std::string& word : words) CHECK(contains(result.reason, word));
      }
    }
  }
}

TEST_CASE("a lost edge is traced to its tap") {
  CHECK(contains(measure_faulty("lost_edge").reason, "tap 4 (0, 1, 1)"));
}

TEST_CASE("a variant that stops working once it is timed is wrong and has no time") {
  // A gate's timing processes check nothing else.
  const Result result = measure_faulty("tiring", Effort::time_only());
  CHECK(result.status == Status::wrong);
  CHECK(contains(result.reason, "while timed"));
  CHECK(!result.time_us);
}

TEST_CASE("under best, a configuration that does damage is named even if it does not win") {
  const Result result = measure_faulty("one_bad_config", kQuick);
  CHECK(result.status == Status::wrong);
  CHECK(result.config == "second");
}

TEST_CASE("damage stays with the result that did it") {
  const auto results = measure("faulty_cpu", conv_sweep(), {.variants = "one_bad_config", .configs = "all"});
  REQUIRE(results.size() == 3);
  CHECK(results[0].status == Status::passed);
  CHECK(results[1].status == Status::wrong);
  CHECK(results[2].status == Status::passed);
}

TEST_CASE("best reports the configuration with the least brief time, and keeps them all") {
  const Result result = measure("example_cpu", conv_sweep(), {}, kQuick).at(0);
  REQUIRE(result.tried_us.size() == 2);
  CHECK(result.tried_us.at(result.config) == std::min(result.tried_us.at("axpy"), result.tried_us.at("dot")));
  CHECK(result.time_us.value_or(Timing{}).samples.size() >= 3);
}

TEST_CASE("an unchecked result says so") {
  const Result result = measure_faulty("lost_edge", Effort::brief());
  CHECK(result.reason == "not checked");
  CHECK(!result.error);
}

TEST_CASE("the CPU example is right in every configuration") {
  const auto results = measure("example_cpu", ball_sweep(R"(
      {"cloud": "ball", "op": ["conv", "conv_transposed"], "kernel": ["3x3x1", 2], "stride": 2, "channels": "5->3",
       "bias": true, "activation": ["none", "relu"], "pass": ["forward", "one_shot"]})"),
                               {.configs = "all"});
  CHECK(results.size() == 32);
  for (const Result& result : results) {
    INFO(result.id << ": " << result.reason);
    CHECK(result.status == Status::passed);
    CHECK(result.packed_bytes == (result.config == "dot" ? 60 * result.layer.window.taps() : 0));
  }
}

TEST_CASE("a plug-in gets coordinates and the reversed table, and can decline") {
  const std::string pool =
      R"({"cloud": "ball", "op": "sum_pool", "kernel": 3, "stride": 2, "channels": 3, "pass": "dgrad"})";
  CHECK(measure("faulty_cpu", ball_sweep(pool), {}).at(0).status == Status::passed);

  const std::string grouped = R"({"cloud": "ball", "op": "conv", "kernel": 3, "channels": 4, "groups": 2})";
  const Result declined = measure("example_cpu", ball_sweep(grouped), {}).at(0);
  CHECK(declined.status == Status::unsupported);
  CHECK(declined.reason == "has plain dense weights only");
}

TEST_CASE("both builds of the gate's trial plug-in are right") {
  for (const char* build : {"trial_cpu_base", "trial_cpu_slow"}) {
    const auto results = measure(build, conv_sweep(), {});
    CHECK(std::ranges::count(results, Status::passed, &Result::status) == 4);
  }
}

#ifdef LATTICEBENCH_ASAN_RUNTIME
TEST_CASE("AddressSanitizer sees a plug-in read past an operand") {
  Desk desk;
  const Ended ended = desk.type(
      text("export LD_PRELOAD='{}' ASAN_OPTIONS=detect_leaks=0 && {}", LATTICEBENCH_ASAN_RUNTIME,
           Desk::tool(text("run sweep.json --device cpu --plugin '{}' --variants '*' --filter '*/right' "
                           "--filter '*/peeking' -o r.json --max-failures 0",
                           plugin_path("faulty_cpu_asan")))));
  INFO(ended.err);
  CHECK(desk.by_variant().at("right").status == Status::passed);
  CHECK(desk.by_variant().at("peeking").status == Status::crashed);
  CHECK(contains(ended.err, "AddressSanitizer"));
}
#endif

TEST_CASE("a malformed plug-in is refused with its mistake") {
  const std::map<std::string, std::string> causes{
      {"null", "not a plug-in"},          {"version", "version 3 of plugin.h"},
      {"empty", "has no variants"},       {"name", "\"my/kernel\" must be"},
      {"taken", "cpu_pool already"},      {"dtype", "\"half\" is not one of"},
      {"op", "\"blur\" is not one of"},   {"passes", "passes: is empty"},
      {"config", "\"best\" is reserved"}, {"launch", "must not be null"}};
  Desk desk;
  const std::string list = Desk::tool(text("list --plugin '{}'", plugin_path("malformed")));
  CHECK(contains(desk.type(list).out, "mine (cpu)"));
  for (const auto& [mistake, cause] : causes) {
    check_refused(desk.type(text("export MISTAKE={} && {}", mistake, list)), cause);
  }
}

TEST_CASE("a wrong result comes with a reproducer and a small case that still fails") {
  Desk desk;
  const Ended first = desk.run("--variants lost_edge --check-only --seed 5 -o r.json");
  CHECK(first.status == 3);
  const std::string reason = desk.results().at(0).reason;

  const Ended again = desk.type(line_after(first.err, "reproduce: "));
  CHECK(again.status == 3);
  CHECK(contains(again.out, reason));

  const std::string folder = line_after(first.err, "lost_edge/default as ");
  CHECK(folder.starts_with("r-failures/"));
  CHECK(read_case_folder(desk.path() / folder).posed.problem.rows_in() == 2);
  CHECK(desk.type(line_after(first.err, "replay: ")).status == 3);
  CHECK(desk.type(Desk::tool(text("apply {} --out right --variant cpu_gather_gemm", folder))).status == 0);
}

TEST_CASE("every operator's case can be cut into parts and saved") {
  omp_set_num_threads(1);
  const Scratch scratch;
  const std::string sweep = ball_sweep(R"(
      {"cloud": "ball", "op": "conv", "kernel": 3, "stride": 2, "channels": 2, "support": ["cover", "floor"],
       "bias": true, "pass": ["forward", "dgrad", "wgrad", "one_shot"]},
      {"cloud": "ball", "op": "conv", "kernel": 3, "channels": 32, "dtype": "fp16", "weights": "int4"},
      {"cloud": "ball", "op": "conv", "kernel": 3, "channels": 2, "support": "target", "target": "ball"},
      {"cloud": "ball", "op": "conv_transposed", "kernel": 2, "stride": 2, "channels": 2,
       "support": ["inverse", "generate"]},
      {"cloud": "ball", "op": "map", "kernel": 3},
      {"cloud": "ball", "op": "max_pool", "kernel": 2, "stride": 2, "channels": 2, "pass": ["forward", "dgrad"]},
      {"cloud": "ball", "op": ["global_max_pool", "voxelize", "devoxelize"], "channels": 2, "pass": ["forward", "dgrad"]})");
  const auto worker = worker::make_local_worker(
      {.sweep = scratch.write("sweep.json", sweep), .device = "cpu"}, builtin_variants());
  REQUIRE(worker->greeting().uncovered.empty());
  for (const worker::Job& job : worker->greeting().jobs) {
    INFO(job.id());
    Result result = worker->measure(job, Effort::check_only());
    result.status = Status::wrong;
    worker->save_failure(result, scratch.path() / "case", 60);
    // These variants are right on every part, so the whole case is what remains.
    const Problem saved = read_case_folder(scratch.path() / "case").posed.problem;
    CHECK(saved.layer == result.layer);
    CHECK(saved.edges == result.edges);
  }
}

TEST_CASE("a crash is shrunk to a part that still crashes") {
  Desk desk;
  const Ended ended = desk.run("--variants fatal_crash --check-only --failures kept");
  const std::string folder = line_after(ended.err, "fatal_crash/default as ");
  CHECK(read_case_folder(desk.path() / folder).posed.problem.rows_in() == 4);
}

}  // namespace lb::test
