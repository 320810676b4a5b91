#include "gate/gate.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>

#include "core/text.hpp"
#include "gate/launcher.hpp"
#include "support/catch.hpp"
#include "support/noise.hpp"
#include "support/scratch.hpp"

namespace lb::gate {
namespace {

using harness::Effort;
using stats::Verdict;
using test::contains;
using worker::Job;

constexpr size_t kCases = 4;

// A made-up build with one variant.
struct MockBuild {
  std::map<std::string, double> times_us{{"only", 100}};  // by configuration
  double first_case_ratio = 1;
  double schedule_us = 0, replayed_us = 300;  // a replay of 0 us crashes
  bool has_first_case = true;
  Status checked_first_case = Status::passed, timed_first_case = Status::passed;
  std::string device = "Mock GPU", input = "abc", commit = "1234";
};

// A made-up GPU that keeps count of what happens on it.
struct Machine {
  BySide<MockBuild> builds;
  double first_case_noise = 0, noise = 0;
  double second_turn_ratio = 1;  // as when the first of a pair heats the chip
  int disturbances = 0;          // of the next timings, which then read a hundred times too long
  int room = 100;                // with more processes open, cases run out of memory
  int most_contexts = 100;       // and with more than these, none starts

  bool has_network = false;

  std::mutex mutex;
  int started = 0, open = 0, most_open = 0;
  BySide<int> checks{};
  BySide<std::set<std::string>> timed_configs, plugins, replays;
  std::map<std::string, std::vector<std::pair<Side, int>>> turns;  // by case: each timing's side and process
};

class MockWorker : public worker::Worker {
 public:
  MockWorker(Machine& machine, Side side, const worker::Setup& setup)
      : machine_(&machine), side_(side), build_(&machine.builds[side]) {
    for (const Case& one : worker::load_setup_sweep(setup).cases) {
      if (first_case_.empty()) first_case_ = one.id;
      if (build_->has_first_case || one.id != first_case_) {
        greeting_.jobs.push_back(
            {one.id, "mock", setup.selection.configs.empty() ? kBestConfig : setup.selection.configs});
      } else {
        greeting_.uncovered.push_back(one.id);
      }
    }
    const std::lock_guard lock(machine.mutex);
    if (machine.open == machine.most_contexts) throw InputError("the device is busy");
    greeting_.environment = {.device = {.kind = DeviceKind::cuda, .name = build_->device},
                             .commit = build_->commit};
    number_ = machine.started++;
    machine.most_open = std::max(machine.most_open, ++machine.open);
    machine.plugins[side].insert(join(setup.extensions.plugins, ",") + " " + setup.tuning);
  }
  ~MockWorker() override {
    const std::lock_guard lock(machine_->mutex);
    --machine_->open;
  }

  const worker::Greeting& greeting() const override { return greeting_; }

  std::vector<std::string> configs(const Job& /*job*/) override {
    std::vector<std::string> names;
    for (const auto& [name, us] : build_->times_us) names.push_back(name);
    return names;
  }

  Result measure(const Job& job, const Effort& effort) override {
    const std::lock_guard lock(machine_->mutex);
    const bool is_first = job.case_id == first_case_;
    Result result{
        .id = job.id(), .case_id = job.case_id, .variant = job.variant, .input_digest = build_->input};
    result.config = job.configs == kBestConfig ? fastest() : job.configs;
    result.status = machine_->open > machine_->room ? Status::out_of_memory : Status::passed;
    double us = build_->times_us.at(result.config) * (is_first ? build_->first_case_ratio : 1);
    if (effort.check) {
      ++machine_->checks[side_];
      if (is_first) result.status = build_->checked_first_case;
    } else if (effort.max_seconds == GateOptions().effort.max_seconds) {
      if (is_first) result.status = build_->timed_first_case;
      auto& turns = machine_->turns[job.case_id];
      Random random(random_bits(turns.size(), std::accumulate(job.case_id.begin(), job.case_id.end(), 0)));
      us *= test::luck(random, machine_->noise + (is_first ? machine_->first_case_noise : 0)) *
            (turns.size() % 2 == 1 ? machine_->second_turn_ratio : 1);
      result.disturbed = machine_->disturbances-- > 0;
      if (result.disturbed) us *= 100;
      turns.emplace_back(side_, number_);
      machine_->timed_configs[side_].insert(job.configs);
    }
    result.time_us = {.median = us};
    if (effort.costs) result.schedule_us = build_->schedule_us;
    return result;
  }

  harness::Replay replay(const std::vector<Job>& steps, const harness::ReplayOptions& options) override {
    const std::lock_guard lock(machine_->mutex);
    machine_->replays[side_].insert(
        text("{} x {}, packing {}", steps.size(), steps.front().configs, options.packing));
    return {build_->replayed_us > 0 ? Status::passed : Status::crashed, "", {.median = build_->replayed_us}};
  }
  void save_failure(const Result& /*failed*/, const std::string& /*folder*/, double /*seconds*/) override {
    throw std::logic_error("a gate saves nothing");
  }

 private:
  std::string fastest() const {
    return std::ranges::min_element(build_->times_us, {}, [](const auto& entry) { return entry.second; })
        ->first;
  }

  Machine* machine_;
  Side side_;
  const MockBuild* build_;
  std::string first_case_;
  worker::Greeting greeting_;
  int number_ = 0;
};

constexpr const char* kNetwork = R"(, "networks": {"net": {"cloud": "ball", "channels": 4, "step": "training",
  "layers": [{"name": "a", "kernel": 3}]}})";

stats::Comparison gate_on(Machine& machine, GateOptions options = {.processes = 10}) {
  const test::Scratch folder;
  options.setup.sweep = folder.write("sweep.json", std::string(R"({"version": 1,
    "clouds": {"ball": {"generate": "shell", "resolution": 8}},
    "cases": [{"cloud": "ball", "op": "conv", "kernel": 3, "channels": [1, 2, 3, 4]}])") +
                                                       (machine.has_network ? kNetwork : "") + "}");
  options.builds = {Build{"base", {"old.so"}, "old.json"}, Build{"new", {"new.so"}, "new.json"}};
  options.start_worker = [&](const std::string& binary, const worker::Setup& setup) {
    return std::make_unique<MockWorker>(machine, binary == "base" ? kBase : kNew, setup);
  };
  std::ostringstream messages;
  report::Progress progress(messages, 0);
  stats::Comparison comparison = run_gate(options, progress);
  CHECK(machine.open == 0);
  return comparison;
}

}  // namespace

TEST_CASE("every pair is two fresh processes, and outputs are checked once") {
  const int processes = GENERATE(1, 2, 4, 10, 20);
  Machine machine{.noise = 0.01};
  const stats::Comparison comparison = gate_on(machine, {.calibrate = true, .processes = processes});
  CHECK(comparison.count(Verdict::passed) == kCases);
  CHECK(machine.checks == BySide<int>{kCases, kCases});
  CHECK(machine.started == 2 + 2 * 30);
  CHECK(machine.most_open <= (processes > 2 ? processes + 2 : processes));
  CHECK(machine.plugins[kBase] == std::set<std::string>{"old.so old.json"});
  CHECK(machine.plugins[kNew] == std::set<std::string>{"new.so new.json"});
  REQUIRE(machine.turns.size() == kCases);
  for (const auto& [id, turns] : machine.turns) {
    REQUIRE(std::set(turns.begin(), turns.end()).size() == 2 * 30);
    int base_first = 0;
    for (size_t i = 0; i < turns.size(); i += 2) {
      CHECK(turns[i].first != turns[i + 1].first);
      base_first += turns[i].first == kBase ? 1 : 0;
    }
    CHECK(base_first == 15);
  }
}

TEST_CASE("a planted slowdown is named, and decided cases get no more pairs") {
  Machine machine{.first_case_noise = 0.008};
  machine.builds[kNew].first_case_ratio = 1.1;
  const stats::Comparison comparison = gate_on(machine, {.processes = GENERATE(1, 2, 10)});
  CHECK(stats::exit_status(comparison) == ExitStatus::regression);
  CHECK(comparison.cases[0].verdict == Verdict::regressed);
  CHECK(comparison.cases[0].change->ratio == Approx(1.1).epsilon(0.015));
  CHECK(comparison.count(Verdict::passed) == kCases - 1);
  CHECK(machine.turns.at(comparison.cases[0].case_id).size() == 2 * 10);
  CHECK(machine.turns.at(comparison.cases[1].case_id).size() == 2 * 5);
}

TEST_CASE("the two builds time one configuration") {
  Machine machine;
  machine.builds[kBase].times_us = {{"a", 110}, {"b", 100}};
  const auto timed_by_new = [&](const std::map<std::string, double>& times_us) {
    machine.builds[kNew].times_us = times_us;
    const stats::Comparison comparison = gate_on(machine);
    CHECK(machine.timed_configs[kBase] == std::set<std::string>{"b"});
    CHECK(machine.timed_configs[kNew] == std::set{comparison.cases[0].new_config});
    CHECK(comparison.cases[0].id.ends_with("/mock"));
    return comparison.cases[0].new_config;
  };
  SECTION("the base's fastest") { CHECK(timed_by_new({{"a", 99}, {"b", 100}}) == "b"); }
  SECTION("also beside a slower new one") { CHECK(timed_by_new({{"a", 99}, {"b", 100}, {"c", 200}}) == "b"); }
  SECTION("unless there is a faster new one") { CHECK(timed_by_new({{"b", 100}, {"c", 50}}) == "c"); }
  SECTION("or it is gone") { CHECK(timed_by_new({{"a", 110}}) == "a"); }
}

TEST_CASE("maps are timed where both builds have one configuration") {
  Machine machine;
  machine.builds[kNew].schedule_us = 30;
  machine.builds[kBase].schedule_us = GENERATE(0, 10);
  const stats::Comparison like = gate_on(machine);
  CHECK(like.count(Verdict::regressed) == kCases);
  CHECK(like.cases[1].id == like.cases[0].id + ":schedule_us");
  CHECK(like.cases[1].base_us == Approx(machine.builds[kBase].schedule_us));

  machine.builds[kNew].times_us = {{"other", 100}};
  const stats::Comparison unlike = gate_on(machine);
  CHECK(unlike.count(Verdict::passed) == std::ssize(unlike.cases));
  CHECK(contains(unlike.cases[0].note, "not judged"));
}

TEST_CASE("a network is replayed with the base's fastest kernels on both sides") {
  Machine machine{.has_network = true};
  machine.builds[kBase].times_us = {{"a", 104}, {"b", 100}};
  machine.builds[kNew].times_us = {{"a", 99}, {"b", 100}};
  const auto [replayed_us, verdict] = GENERATE(
      std::pair(300, Verdict::passed), std::pair(900, Verdict::regressed), std::pair(0, Verdict::failed));
  machine.builds[kNew].replayed_us = replayed_us;
  const stats::Comparison comparison = gate_on(
      machine, {.setup = {.selection = {.configs = GENERATE(kBestConfig, kAllConfigs)}}, .processes = 10});
  CHECK(comparison.cases.back().id == "net/ball/fp32/training:replayed_us");
  CHECK(comparison.overall() == verdict);
  for (const Side side : {kBase, kNew})
    CHECK(machine.replays[side] == std::set<std::string>{"2 x b, packing true"});
}

TEST_CASE("a disturbed turn is taken again, and a lasting disturbance leaves its line inconclusive") {
  Machine brief{.disturbances = 3};
  CHECK(gate_on(brief).cases[0].pairs.new_us == std::vector<double>(5, 100));
  Machine lasting{.disturbances = 4};
  const stats::Comparison comparison = gate_on(lasting);
  CHECK(comparison.overall() == Verdict::inconclusive);
  CHECK(contains(comparison.cases[0].note, "disturbed"));
  CHECK(comparison.count(Verdict::passed) == kCases - 1);
}

TEST_CASE("with all configurations each is a result of its own") {
  Machine machine;
  machine.builds[kBase].times_us = {{"a", 200}, {"b", 100}};
  machine.builds[kNew].times_us = {{"a", 300}, {"b", 100}};
  const stats::Comparison comparison = gate_on(machine, {.setup = {.selection = {.configs = kAllConfigs}}});
  CHECK(comparison.count(Verdict::regressed) == kCases);
  CHECK(comparison.count(Verdict::passed) == kCases);
}

TEST_CASE("a fault of the new build fails the gate, and one of the base does not") {
  const Side side = GENERATE(kBase, kNew);
  Machine machine;
  MockBuild& build = machine.builds[side];
  SECTION("wrong") { build.checked_first_case = Status::wrong; }
  SECTION("declined") { build.checked_first_case = Status::unsupported; }
  SECTION("crashed while timed") { build.timed_first_case = Status::crashed; }
  SECTION("absent") { build.has_first_case = false; }
  const stats::Comparison comparison = gate_on(machine);
  CHECK(comparison.cases.size() == kCases);
  CHECK(comparison.count(Verdict::passed) == kCases - 1);
  CHECK(stats::exit_status(comparison) == (side == kNew ? ExitStatus::failed : ExitStatus::fine));
}

TEST_CASE("a case that neither build runs fails the gate") {
  Machine machine;
  const bool declined = GENERATE(false, true);
  for (MockBuild& build : machine.builds) {
    build.has_first_case = declined;
    build.checked_first_case = Status::unsupported;
  }
  const stats::Comparison comparison = gate_on(machine);
  CHECK(stats::exit_status(comparison) == ExitStatus::failed);
  CHECK(contains(comparison.cases.back().note, "no variant ran it"));
}

TEST_CASE("builds with another device or input are refused before any pair") {
  Machine machine;
  std::string cause;
  SECTION("device") { machine.builds[kNew].device = cause = "Other GPU"; }
  SECTION("input") {
    machine.builds[kNew].input = "other";
    cause = "another input";
  }
  const int processes = GENERATE(1, 10);
  CHECK(contains(test::message_of([&] { gate_on(machine, {.processes = processes}); }), cause));
  CHECK(machine.turns.empty());
  CHECK(machine.open == 0);
}

TEST_CASE("a crowded device gets one process at a time") {
  Machine machine;
  SECTION("short of memory") { machine.room = 1; }
  SECTION("short of contexts") { machine.most_contexts = 3; }
  CHECK(gate_on(machine).count(Verdict::passed) == kCases);
}

TEST_CASE("a penalty for going second is not taken for a regression") {
  int regressed = 0;
  std::set<Side> first_sides;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Machine machine{.noise = 0.01, .second_turn_ratio = 1.07};
    regressed += gate_on(machine, {.processes = 10, .order_seed = seed}).count(Verdict::regressed);
    first_sides.insert(machine.turns.begin()->second.front().first);
  }
  CHECK(first_sides.size() == 2);
  CHECK(regressed == 0);
}

TEST_CASE("the number of processes follows the device's memory and the host's threads") {
  const auto gpu = [](int64_t gibibytes) {
    return DeviceInfo{.kind = DeviceKind::cuda, .memory_bytes = gibibytes << 30};
  };
  CHECK(default_processes(gpu(80), 16) == 10);
  CHECK(default_processes(gpu(23), 16) == 4);
  CHECK(default_processes(gpu(80), 7) == 6);
  CHECK(default_processes(gpu(4), 1) == 2);
  CHECK(default_processes({.memory_bytes = int64_t{1} << 40}, 64) == 2);
}

}  // namespace lb::gate
