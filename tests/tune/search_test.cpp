#include "support/scratch.hpp"
#include "sweep/sweeps.hpp"
#include "tune/network_replay.hpp"
#include "tune/scripted_worker.hpp"
#include "tune/tuner.hpp"

using namespace lb;
using namespace lb::test;
using namespace lb::tune;
using Names = std::vector<std::string>;
using Script = std::vector<Scripted>;

namespace {

const Sweep& one_case() {
  static const Sweep sweep = parsed(with_case(R"("channels": 8)"));
  return sweep;
}

// Two distinct layers on one map.
Sweep network(int launches, const std::string& step = R"("inference")") {
  return parsed(with_clouds(R"("networks": {"n": {"cloud": "c", "channels": 4, "step": )" + step +
                            R"(, "layers": [{"channels": 8, "repeat": )" + std::to_string(launches) +
                            "}]}}"));
}

Tuned tune_with(const Sweep& sweep, ScriptedWorker& worker, TuneOptions options = {},
                run::Journal* journal = nullptr) {
  options.clock = [&] { return worker.seconds; };
  Measurements measurements(worker, {}, journal);
  return tune_sweep(sweep, measurements, options);
}

Names winners_of(const Tuned& tuned) {
  Names names;
  for (const TableEntry& entry : tuned.table.entries) names.push_back(entry.variant + "/" + entry.config);
  return names;
}

Names winners(const Sweep& sweep, const Script& script, const Limits& limits = {}) {
  ScriptedWorker worker(sweep, script);
  return winners_of(tune_with(sweep, worker, {limits}));
}

// `count` configurations named by number, each 5% faster than the one before.
Script with_family(Script script, const std::string& variant, int count, double first_us) {
  for (int i = 0; i < count; ++i, first_us *= 0.95) script.push_back({variant, std::to_string(i), first_us});
  return script;
}

const Script kSortOrNot{{"auto", "plain", 17, {{"table", 5}}},
                        {"gemm", "plain", 17, {{"table", 5}}},
                        {"gemm", "sorted", 10, {{"table", 5}, {"sort", 40}}}};

}  // namespace

TEST_CASE("only the winner is checked, and a hopeless variant is dropped early") {
  ScriptedWorker worker(one_case(), with_family(with_family({}, "slow", 20, 400), "fast", 20, 100));
  CHECK(winners_of(tune_with(one_case(), worker)) == Names{"fast/19"});
  CHECK(worker.checked == std::set{one_case().cases[0].id + "/fast/19"});
  CHECK(std::ranges::count_if(worker.measured, [](const std::string& id) { return contains(id, "slow"); }) ==
        2);
}

TEST_CASE("a wrong candidate neither wins nor gets a good one dropped") {
  const Script cheat{{"cheat", "a", 1, {}, Status::wrong}, {"cheat", "b", 2, {}, Status::crashed}};
  CHECK(winners(one_case(), with_family(cheat, "honest", 10, 100)) == Names{"honest/9"});
  CHECK(winners(one_case(), {{"v", "a", 1, {}, Status::wrong}, {"v", "b", 9}}) == Names{"v/b"});
}

TEST_CASE("a variant that keeps failing is given up, and the case says so") {
  Script script = with_family({}, "broken", 30, 100);
  for (Scripted& entry : script) entry.status = Status::wrong;
  ScriptedWorker worker(one_case(), script);
  const Tuned tuned = tune_with(one_case(), worker);
  CHECK(tuned.table.entries.empty());
  CHECK(worker.checked.size() == 4);
  REQUIRE(tuned.problems.size() == 1);
  CHECK(contains(tuned.problems[0], one_case().cases[0].id));
}

TEST_CASE("a winner keeps to the limits") {
  const Script script{{.variant = "v", .config = "atomic", .us = 1, .deterministic = false},
                      {.variant = "v", .config = "big", .us = 2, .workspace_bytes = 1001},
                      {.variant = "v", .config = "modest", .us = 30, .workspace_bytes = 1000}};
  CHECK(winners(one_case(), script) == Names{"v/atomic"});
  CHECK(winners(one_case(), script, {.deterministic = true}) == Names{"v/big"});
  CHECK(winners(one_case(), script, {1000, true}) == Names{"v/modest"});
  CHECK(winners(one_case(), script, {999, true}).empty());
}

TEST_CASE("near-ties end the same under any noise") {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    ScriptedWorker worker(
        one_case(), {{"v", "slow", 106}, {"v", "first", 100.3}, {"v", "second", 100}, {"w", "third", 100}});
    worker.noise = 0.007;
    worker.random = Random(seed);
    REQUIRE(winners_of(tune_with(one_case(), worker)) == Names{"v/first"});
  }
}

TEST_CASE("a network's layers pay for a shared product once") {
  CHECK(winners(network(3), kSortOrNot) == Names(2, "gemm/plain"));
  CHECK(winners(network(8), kSortOrNot) == Names(2, "gemm/sorted"));
  CHECK(winners(network(3, R"(["inference", "training"])"), kSortOrNot) == Names(5, "gemm/sorted"));
}

TEST_CASE("a kernel that waits for the host must make up for the graph that its network loses") {
  const auto script = [](double waiting_us) {
    return Script{{.variant = "v", .config = "waits", .us = waiting_us, .synchronises = true},
                  {"v", "free", 10}};
  };
  CHECK(winners(network(8), script(9)) == Names(2, "v/free"));
  CHECK(winners(network(8), script(6)) == Names(2, "v/waits"));
  CHECK(winners(one_case(), script(9)) == Names{"v/waits"});
}

TEST_CASE("training pays for packing, and inference does not") {
  const Script script{{.variant = "v", .config = "packed", .us = 10, .pack_us = 5}, {"v", "plain", 12}};
  const Sweep sweep = network(1, R"(["training", "inference"])");
  CHECK(winners(sweep, script) == Names(2, "v/plain"));
  ScriptedWorker worker(sweep, script);
  std::erase_if(worker.hello.jobs, [](const worker::Job& job) { return !job.case_id.ends_with("forward"); });
  CHECK(winners_of(tune_with(sweep, worker)) == Names{"v/packed"});
}

TEST_CASE("a tuned network is replayed beside its rivals") {
  const Sweep long_net = network(8), short_net = network(3);
  ScriptedWorker first(long_net, kSortOrNot), second(short_net, kSortOrNot);
  const Table table = tune_with(long_net, first).table;
  const TunedNetwork& tuned = table.networks.at(0);
  CHECK(tuned.total.layers_us == 80);
  CHECK(tuned.total.map_us == std::map<std::string, double>{{"level 0 k3", 45}});
  CHECK(tuned.total.replayed_us == 125);
  CHECK(tuned.rivals_us.at(kAutoName) == 141);

  const TunedNetwork other = tune_with(short_net, second, {.earlier = table}).table.networks.at(0);
  CHECK(other.total.replayed_us == 56);
  CHECK(other.rivals_us ==
        std::map<std::string, double>{{kAutoName, 56}, {kEarlierName, 75}, {kPerLayerName, 75}});
}

TEST_CASE("a run's network totals need a result for every launch") {
  const Sweep sweep = network(8, R"(["inference", "training"])");
  ScriptedWorker worker(sweep, kSortOrNot);
  std::vector<Result> results;
  for (const Case& one : sweep.cases) {
    if (one.layer.is_backward()) continue;
    for (const char* config : {"plain", "sorted"})
      results.push_back(worker.measure({one.id, "gemm", config}, {}));
  }
  const std::vector<NetworkReplay> replays = replay_networks(worker, sweep, results);
  REQUIRE(replays.size() == 1);
  CHECK(replays[0].total.chosen.size() == 8);
  CHECK(replays[0].total.replayed_us == 125);
}

TEST_CASE("a budget is kept, and still gives checked winners") {
  const Sweep plain = parsed(with_case(R"("channels": [1, 2, 3, 4, 5])")),
              training = network(3, R"("training")");
  for (const Sweep* sweep : {&plain, &training}) {
    for (const double budget : {0.001, 2.0, 4.0, 12.0, 20.0, 100.0}) {
      CAPTURE(sweep->networks.size(), budget);
      ScriptedWorker worker(*sweep, with_family({}, "v", 40, 100));
      const Tuned tuned = tune_with(*sweep, worker, {.budget_seconds = budget});
      CHECK(worker.seconds <= budget + 1.11);
      CHECK(tuned.problems.empty());
      CHECK(tuned.winners.size() >= (budget < 12 ? 1 : 5));
      CHECK(tuned.winners.size() + tuned.unreached == 5);
      CHECK(tuned.cut_short == (budget < 100));
      for (const Result& winner : tuned.winners) CHECK(worker.checked.contains(winner.id));
    }
  }
}

TEST_CASE("a resumed tuning measures only what is missing, and ends the same") {
  const Sweep sweep = network(8);
  const Script script =
      with_family({{"cheat", "a", 1, {}, Status::wrong}, kSortOrNot[1], kSortOrNot[2]}, "v", 4, 30);
  ScriptedWorker whole(sweep, script);
  const Names expected = winners_of(tune_with(sweep, whole));
  for (size_t kill = 0; kill < whole.measured.size(); ++kill) {
    const Scratch scratch;
    ScriptedWorker first(sweep, script), second(sweep, script);
    first.dies_after = kill;
    {
      run::Journal journal(scratch.path() / "journal", {}, false);
      REQUIRE_THROWS(tune_with(sweep, first, {}, &journal));
    }
    run::Journal journal(scratch.path() / "journal", {}, true);
    Measurements measurements(second, {}, &journal);
    REQUIRE(winners_of(tune_sweep(sweep, measurements, {.clock = [] { return 0.0; }})) == expected);
    REQUIRE(measurements.count() == kill + second.measured.size());
  }
}

TEST_CASE("tiny budgets, resumed, reach every case") {
  const Sweep sweep = network(3, R"("training")");
  const Scratch scratch;
  for (size_t round = 1; round <= 5; ++round) {
    ScriptedWorker worker(sweep, with_family({}, "v", 5, 100));
    run::Journal journal(scratch.path() / "journal", {}, true);
    CHECK(tune_with(sweep, worker, {.budget_seconds = 0.001}, &journal).winners.size() == round);
  }
}
