#include <latch>
#include <set>

#include "run/supervisor.hpp"
#include "support/desk.hpp"
#include "worker/device_name.hpp"

namespace lb::test {
namespace {

std::vector<std::string> ids_of(const std::vector<Result>& results) {
  std::vector<std::string> ids;
  ids.reserve(results.size());
  for (const Result& result : results) ids.push_back(result.id);
  return ids;
}

// A CPU worker that poses as one of three GPUs, and starts measuring only once all of them are asked to.
class PretendGpu : public worker::Worker {
 public:
  PretendGpu(worker::Setup setup, const std::string& model, std::latch& all_busy)
      : device_(std::exchange(setup.device, "cpu")), all_busy_(&all_busy) {
    setup.host_threads = 1;
    real_ = worker::start_worker(kBinary, setup);
    greeting_ = real_->greeting();
    greeting_.gpus = 3;
    greeting_.environment.device.name = model;
  }

  const worker::Greeting& greeting() const override { return greeting_; }
  std::vector<std::string> configs(const worker::Job& job) override { return real_->configs(job); }
  Result measure(const worker::Job& job, const harness::Effort& effort) override {
    if (!std::exchange(busy_, true)) all_busy_->arrive_and_wait();
    Result result = real_->measure(job, effort);
    result.reason = device_;
    return result;
  }
  harness::Replay replay(const std::vector<worker::Job>& steps,
                         const harness::ReplayOptions& options) override {
    return real_->replay(steps, options);
  }
  void save_failure(const Result& failed, const std::string& folder, double seconds) override {
    real_->save_failure(failed, folder, seconds);
  }

 private:
  std::string device_;
  std::latch* all_busy_;
  bool busy_ = false;
  std::unique_ptr<worker::Worker> real_;
  worker::Greeting greeting_;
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
  run::RunObserver silent;
  run::RunOptions options{.setup = {.sweep = scratch.write("sweep.json", conv_sweep("[1, 2, 3, 4, 5, 6, 7]")),
                                    .selection = {.variants = "cpu_gather_gemm"}},
                          .devices = worker::split_device_list("cuda:all"),
                          .effort = harness::Effort::check_only()};
  options.start_worker = [&](const worker::Setup& setup) {
    return std::make_unique<PretendGpu>(setup, "H100", all_busy);
  };
  std::set<std::string> devices;
  int channels = 0;
  for (const Result& result : run::Supervisor(options, silent).run().results) {
    CHECK(result.status == Status::passed);
    CHECK(result.layer.channels_in == ++channels);
    devices.insert(result.reason);
  }
  CHECK(channels == 7);
  CHECK(devices == std::set<std::string>{"cuda:0", "cuda:1", "cuda:2"});

  options.devices = worker::split_device_list("cuda:0,2");
  options.start_worker = [&](const worker::Setup& setup) {
    return std::make_unique<PretendGpu>(setup, setup.device == "cuda:0" ? "H100" : "A100", all_busy);
  };
  CHECK(contains(message_of([&] { const run::Supervisor mixed(options, silent); }), "one model"));
  CHECK(contains(message_of([] { worker::split_device_list("cuda:1,cuda:1"); }), "twice"));
}

}  // namespace lb::test
