#include <algorithm>
#include <map>

#include "stats/runs.hpp"
#include "support/catch.hpp"

namespace lb::stats {
namespace {

using Findings = std::map<std::string, Verdict>;

// One result with every cost, and a network of it.
ResultFile costly_run() {
  ResultFile file = run_of({100});
  Result& result = file.results.front();
  result.config = "a";
  result.schedule_us = 40;
  result.pack_us = 10;
  result.schedule_scratch_bytes = result.workspace_bytes = result.schedule_bytes = result.packed_bytes = 1000;
  file.networks = {
      {.network = "net", .cloud = "ball", .step = "training", .chosen = {result.id}, .replayed_us = 500}};
  return file;
}

constexpr const char* kReplayLine = "net/ball/fp32/training:replayed_us";

Findings findings_of(const Comparison& comparison) {
  Findings findings;
  for (const Judgement& line : comparison.cases) {
    if (line.verdict != Verdict::passed && !line.waiver) findings[line.id] = line.verdict;
  }
  return findings;
}

const Judgement& line_of(const Comparison& comparison, const std::string& id) {
  const auto line = std::ranges::find(comparison.cases, id, &Judgement::id);
  REQUIRE(line != comparison.cases.end());
  return *line;
}

}  // namespace

TEST_CASE("each cost has a line of its own, which a waiver can name") {
  ResultFile dearer = costly_run();
  Result& result = dearer.results.front();
  std::string id = "c0/direct";
  const auto triple = [&](auto& cost, const std::string& ending) {
    cost *= 3;
    id += ending;
  };
  SECTION("launch") { triple(result.time_us->median, ""); }
  SECTION("maps") { triple(result.schedule_us, ":schedule_us"); }
  SECTION("packing") { triple(result.pack_us, ":pack_us"); }
  SECTION("workspace") { triple(result.workspace_bytes, ":workspace_bytes"); }
  SECTION("the maps' memory") { triple(result.schedule_bytes, ":schedule_bytes"); }
  SECTION("their scratch") { triple(*result.schedule_scratch_bytes, ":schedule_scratch_bytes"); }
  SECTION("packed weights") { triple(result.packed_bytes, ":packed_bytes"); }
  SECTION("network") {
    id.clear();
    triple(dearer.networks.front().replayed_us, kReplayLine);
  }
  const Comparison comparison = compare_exactly(costly_run(), dearer);
  CHECK(comparison.cases.size() == 8);
  CHECK(findings_of(comparison) == Findings{{id, Verdict::regressed}});
  CHECK(line_of(comparison, id).change->ratio == Approx(3));
  CHECK(comparison.geometric_mean->change->ratio == Approx(id == "c0/direct" ? 3 : 1));
  CHECK(findings_of(compare_exactly(dearer, costly_run())) == Findings{{id, Verdict::improved}});
  for (const Judgement& line : comparison.cases) {
    CHECK(compare_exactly(costly_run(), dearer, {{line.id, "why", "2031-01-01"}}).overall() ==
          (line.id == id ? Verdict::passed : Verdict::regressed));
  }
}

TEST_CASE("memory is judged from one run, and only where both sides tell it") {
  ResultFile base = costly_run(), candidate = costly_run();
  base.results[0].schedule_scratch_bytes.reset();
  base.results[0].packed_bytes = 0;
  candidate.results[0].workspace_bytes = 1051;
  candidate.results[0].schedule_bytes = 1049;
  CHECK(findings_of(compare_runs({base}, {candidate}, {.only = {"*_bytes"}})) ==
        Findings{{"c0/direct:workspace_bytes", Verdict::regressed},
                 {"c0/direct:packed_bytes", Verdict::regressed}});
  CHECK(compare_runs({base}, {base}, {.only = {"*_bytes"}}).overall() == Verdict::passed);
}

TEST_CASE("work that moves into a cost that the base lacks shows as both changes") {
  ResultFile base = costly_run(), moved = costly_run();
  base.results[0].pack_us = 0;
  moved.results[0].time_us->median = 90;
  const Comparison comparison = compare_exactly(base, moved);
  CHECK(findings_of(comparison) ==
        Findings{{"c0/direct", Verdict::improved}, {"c0/direct:pack_us", Verdict::regressed}});
  CHECK(line_of(comparison, "c0/direct:pack_us").base_us == 0);
  CHECK(line_of(comparison, "c0/direct:pack_us").new_us == Approx(10));

  moved.results[0].pack_us = 0.04;  // as a step that does nothing reads
  CHECK(compare_exactly(base, moved).overall() == Verdict::passed);
}

TEST_CASE("maps, packing and memory are judged only between like configurations") {
  const ResultFile base = costly_run();
  ResultFile other = base;
  other.results[0].config = "b";
  other.results[0].schedule_us = other.results[0].pack_us = 900;
  other.results[0].workspace_bytes = 9000;
  const Comparison unlike = compare_exactly(base, other);
  CHECK(unlike.overall() == Verdict::passed);
  CHECK(unlike.cases.size() == 2);
  CHECK(unlike.cases[0].new_config == "b");
  CHECK(test::contains(unlike.cases[0].note, "not judged"));
  CHECK(line_of(unlike, kReplayLine).note == "another kernel in 1 of 1 launches");

  ResultFile dearer = base;
  dearer.results[0].pack_us = 30;
  CHECK(findings_of(compare_runs({other, base, base, base}, {dearer, other, dearer, dearer})) ==
        Findings{{"c0/direct:pack_us", Verdict::regressed}});
  CHECK(compare_runs({other, base, base}, {base, other, other}).cases[0].base_config == "a");
  CHECK(compare_runs({other, base, base}, {base, other, other}).cases[0].new_config == "b");
}

TEST_CASE("a network that no longer replays fails, and a new one does not") {
  ResultFile broken = costly_run();
  SECTION("failed") { broken.networks[0].replayed_us = 0; }
  SECTION("gone") { broken.networks.clear(); }
  CHECK(exit_status(compare_exactly(costly_run(), broken)) == ExitStatus::failed);
  CHECK(findings_of(compare_exactly(broken, costly_run())) == Findings{{kReplayLine, Verdict::unmatched}});
}

TEST_CASE("a disturbed time decides nothing") {
  const ResultFile calm = costly_run();
  ResultFile busy = calm;
  busy.results[0].disturbed = busy.networks[0].disturbed = true;
  busy.results[0].time_us->median = GENERATE(100, 7500);
  const Findings all_times{{"c0/direct", Verdict::inconclusive},
                           {"c0/direct:schedule_us", Verdict::inconclusive},
                           {"c0/direct:pack_us", Verdict::inconclusive},
                           {kReplayLine, Verdict::inconclusive}};
  CHECK(findings_of(compare_exactly(calm, busy)) == all_times);
  CHECK(findings_of(compare_exactly(busy, calm, {{"*", "why", "2031-01-01", 0.1}})) == all_times);
  CHECK(compare_runs({calm, calm, calm}, {calm, busy, calm, calm}).overall() == Verdict::passed);
}

TEST_CASE("the floor follows the timer") {
  const auto floor_us = [](double timer_us, TimingMode timing) {
    ResultFile file = run_of({10});
    file.environment.timing = timing;
    const ResultFile older = file;
    file.environment.timer_us = timer_us;
    return compare_exactly(older, file).criteria.min_effect_us;
  };
  CHECK(floor_us(0.032, TimingMode::warm) == Approx(0.064));
  CHECK(floor_us(0.032, TimingMode::cold) == Approx(0.064));
  CHECK(floor_us(1.024, TimingMode::warm) == Approx(0.1));
  CHECK(floor_us(1.024, TimingMode::cold) == Approx(2.048));
  CHECK(floor_us(0, TimingMode::cold) == Approx(1));
  CHECK(compare_exactly(run_of({10}), run_of({10.6})).overall() == Verdict::regressed);
  CHECK(compare_exactly(run_of({1}), run_of({1.06})).overall() == Verdict::passed);
}

TEST_CASE("asking for some lines hides no wrong result") {
  ResultFile wrong = run_of({100, 100});
  wrong.results[1].status = Status::wrong;
  CHECK(compare_runs({run_of({100, 100})}, {wrong}, {.only = {"c0/*"}}).overall() == Verdict::failed);
}

}  // namespace lb::stats
