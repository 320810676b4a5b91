#include <latch>
#include <set>
#include <sstream>

#include "report/progress.hpp"
#include "report/table_of_results.hpp"
#include "runner/desk.hpp"
#include "runner/device_name.hpp"
#include "runner/floor.hpp"
#include "runner/supervisor.hpp"

namespace lb::test {
namespace {

std::vector<std::string> ids_of(const std::vector<Result>& results) {
  std::vector<std::string> ids;
  ids.reserve(results.size());
  for (const Result& result : results) ids.push_back(result.id);
  return ids;
}

// A CPU worker that poses as one of three GPUs, and starts measuring only once all of them are asked to.
class PretendGpu : public runner::Worker {
 public:
  PretendGpu(runner::Setup setup, const std::string& model, std::latch& all_busy)
      : device_(std::exchange(setup.device, "cpu")), all_busy_(&all_busy) {
    setup.host_threads = 1;
    real_ = runner::start_worker(kBinary, setup);
    greeting_ = real_->greeting();
    greeting_.gpus = 3;
    greeting_.environment.device.name = model;
  }

  const runner::Greeting& greeting() const override { return greeting_; }
  std::vector<std::string> configs(const runner::Job& job) override { return real_->configs(job); }
  Result measure(const runner::Job& job, const runner::Effort& effort) override {
    if (!std::exchange(busy_, true)) all_busy_->arrive_and_wait();
    Result result = real_->measure(job, effort);
    result.reason = device_;
    return result;
  }
  runner::Replay replay(const std::vector<runner::Job>& steps,
                        const runner::ReplayOptions& options) override {
    return real_->replay(steps, options);
  }
  void save_failure(const Result& failed, const std::string& folder, double seconds) override {
    real_->save_failure(failed, folder, seconds);
  }

 private:
  std::string device_;
  std::latch* all_busy_;
  bool busy_ = false;
  std::unique_ptr<runner::Worker> real_;
  runner::Greeting greeting_;
};

}  // namespace

TEST_CASE("a run reports times, costs, the floor and the diffs") {
  Desk desk;
  desk.write("sweep.json", ball_sweep(R"({"cloud": "ball", "op": "conv", "kernel": 3, "channels": "7->13",
                                          "pass": ["forward", "one_shot"], "variants": "cpu_gather_gemm"})"));
  const Ended ended = desk.run("--seed 7 --max-time 0.002 -o new/r.json");
  REQUIRE(ended.status == 0);
  CHECK(contains(ended.out, "2 passed"));
  const ResultFile file = read_result_file(desk.path() / "new/r.json");
  const Environment& environment = file.environment;
  CHECK(environment.seed == 7);
  for (const Result& result : file.results) {
    CHECK(result.rows_in == file.clouds.at("ball").rows);
    CHECK(result.time_us.value_or(Timing{}).samples.size() >= 5);
    CHECK(result.error.value_or(ErrorSummary{}).bound_ratio > 0);
    CHECK(result.pack_us > 0);
    CHECK((result.schedule_us > 0) == (result.layer.pass == Pass::forward));
    CHECK(result.useful_flop == 2 * 7 * 13 * result.edges);
    CHECK(result.executed_flop > result.useful_flop);
    CHECK(result.floor_us ==
          Approx(1e6 * std::max(result.least_bytes / environment.copy_bytes_per_s,
                                result.useful_flop / environment.matrix_flop_per_s.at("fp32")))
              .epsilon(1e-3));
  }
}

TEST_CASE("the floor is the slower of moving the bytes and doing the FLOP") {
  const SharedRows rows = make_rows({{0, 0, 0, 0}});
  const Problem problem{{.channels_in = 10, .channels_out = 10, .dtype = Dtype::fp32, .window = kPointWindow},
                        rows,
                        rows,
                        nullptr,
                        1};
  const auto device = open_device(DeviceKind::cpu);
  Environment known{.copy_bytes_per_s = 1e6, .matrix_flop_per_s = {{"fp32", 1e6}}};
  CHECK(runner::floor_us(problem, *device, known) == Approx(least_bytes(problem)));
  known.copy_bytes_per_s = 1e9;
  CHECK(runner::floor_us(problem, *device, known) == Approx(200));
}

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

TEST_CASE("a result's id is a filter for that result alone") {
  Desk desk;
  desk.write("sweep.json", conv_sweep("[4, 40]"));
  const std::string common = text("--plugin '{}' --check-only -o r.json", plugin_path("example_cpu"));
  REQUIRE(desk.run("--variants example_cpu " + common).status == 0);
  const std::vector<std::string> ids = ids_of(desk.results());
  REQUIRE(ids.size() == 4);
  for (const std::string& id : ids) {
    desk.run(text("--filter {} {}", id, common));
    CHECK(ids_of(desk.results()) == std::vector{id});
  }
  desk.run("--variants example_cpu --configs 'd*' " + common);
  CHECK(ids_of(desk.results()) == std::vector{ids[1], ids[3]});
  const Ended unknown = desk.run("--variants example_cpu --configs tiled " + common);
  CHECK(unknown.status == 3);
  CHECK(contains(unknown.out, "only axpy, dot"));
}

TEST_CASE("--once launches once, in the process that was started") {
  Desk desk;
  const Ended ended = desk.type("echo $$ > pid && " + Desk::run_line("--variants held --once"));
  CHECK(ended.status == 0);
  CHECK(ended.out.starts_with(text("running 4 channels in process {}.\n", std::stoi(desk.read("pid")))));
  CHECK(ended.out.rfind("running") == 0);
  CHECK(desk.run("--variants nan --once").status == 3);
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

TEST_CASE("shards split a sweep without gap or overlap") {
  Desk desk;
  desk.write("sweep.json", conv_sweep(R"([1, 2, 3], "pass": ["forward", "one_shot"])"));
  desk.run("--variants right --check-only -o r.json");
  const ResultFile whole = read_result_file(desk.path() / "r.json");
  const std::vector<std::string> ids = ids_of(whole.results);
  REQUIRE(ids.size() == 6);
  for (const int count : {2, 4}) {
    std::multiset<std::string> found;
    for (int index = 0; index < count; ++index) {
      CHECK(desk.run(text("--variants right --check-only --shard {}/{} -o r.json", index, count)).status ==
            0);
      const ResultFile part = read_result_file(desk.path() / "r.json");
      CHECK(part.sweep_digest == whole.sweep_digest);
      CHECK(part.results.size() <= 4);
      for (const Result& result : part.results) found.insert(result.id);
    }
    CHECK(found == std::multiset(ids.begin(), ids.end()));
  }
}

TEST_CASE("several GPUs of one model work at once, and the results keep the sweep's order") {
  const Scratch scratch;
  std::latch all_busy(3);
  runner::RunObserver silent;
  runner::RunOptions options{
      .setup = {.sweep = scratch.write("sweep.json", conv_sweep("[1, 2, 3, 4, 5, 6, 7]")),
                .selection = {.variants = "cpu_gather_gemm"}},
      .devices = runner::split_device_list("cuda:all"),
      .effort = runner::Effort::check_only()};
  options.start_worker = [&](const runner::Setup& setup) {
    return std::make_unique<PretendGpu>(setup, "H100", all_busy);
  };
  std::set<std::string> devices;
  int channels = 0;
  for (const Result& result : runner::Supervisor(options, silent).run().results) {
    CHECK(result.status == Status::passed);
    CHECK(result.layer.channels_in == ++channels);
    devices.insert(result.reason);
  }
  CHECK(channels == 7);
  CHECK(devices == std::set<std::string>{"cuda:0", "cuda:1", "cuda:2"});

  options.devices = runner::split_device_list("cuda:0,2");
  options.start_worker = [&](const runner::Setup& setup) {
    return std::make_unique<PretendGpu>(setup, setup.device == "cuda:0" ? "H100" : "A100", all_busy);
  };
  CHECK(contains(message_of([&] { const runner::Supervisor mixed(options, silent); }), "one model"));
  CHECK(contains(message_of([] { runner::split_device_list("cuda:1,cuda:1"); }), "twice"));
}

TEST_CASE("a worker that speaks a newer protocol is refused") {
  const Scratch scratch;
  const auto program =
      scratch.write("newer", "#!/bin/sh\necho '{\"event\": \"hello\", \"protocol\": 99}' >&3\n");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  CHECK(contains(message_of([&] { runner::start_worker(program, {}); }), "speaks protocol 99"));
  CHECK(contains(message_of([&] { runner::start_worker("true", {}); }), "not a latticebench"));
}

TEST_CASE("list names the variants and the devices") {
  Desk desk;
  const std::string listing =
      desk.type(Desk::tool(text("list --json --plugin '{}'", plugin_path("example_cpu")))).out;
  CHECK(contains(line_after(listing, R"("name":"example_cpu")"), R"("passes":["forward","one_shot"])"));
  CHECK(contains(listing, R"("kind":"cpu")"));
}

TEST_CASE("the table stars the fastest passed result and keeps control characters out") {
  const std::string table = report::table_of_results(
      {{.case_id = "c", .variant = "slow", .status = Status::passed, .time_us = Timing{.median = 30}},
       {.case_id = "c", .variant = "fast", .status = Status::passed, .time_us = Timing{.median = 10}},
       {.case_id = "c",
        .variant = "bad",
        .status = Status::wrong,
        .reason = "\x1b[2J",
        .time_us = Timing{.median = 1}}});
  CHECK(contains(table, "*  fast"));
  CHECK(contains(line_after(table, "slow"), "3.00x"));
  CHECK(contains(table, "\\x1b[2J"));
  CHECK(contains(table, "2 passed, 1 wrong"));
}

TEST_CASE("progress draws a bar on a terminal only") {
  for (const int columns : {0, 60}) {
    std::ostringstream out;
    report::Progress progress(out, columns);
    progress.start(4, 1);
    progress.advance();
    progress.working_on("next");
    progress.say("note");
    CHECK((out.str() == "note\n") == (columns == 0));
    CHECK(contains(out.str(), "[##########..........] 2/4") == (columns > 0));
    CHECK(contains(out.str(), " left  next") == (columns > 0));
  }
}

}  // namespace lb::test
