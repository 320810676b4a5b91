#include <algorithm>
#include <functional>
#include <map>

#include "core/result_json.hpp"
#include "core/text.hpp"
#include "report/comparison_report.hpp"
#include "stats/compare.hpp"
#include "stats/merge.hpp"
#include "stats/runs.hpp"
#include "stats/waivers.hpp"
#include "support/catch.hpp"
#include "support/noise.hpp"
#include "support/scratch.hpp"

namespace lb::stats {
namespace {

using test::contains;
using test::message_of;

std::vector<ResultFile> noisy_runs(Random& random, int count, double first_ratio) {
  std::vector<ResultFile> runs;
  for (int run = 0; run < count; ++run) {
    std::vector<double> times_us(24, 100);
    times_us[0] *= first_ratio;
    for (double& us : times_us) us *= test::luck(random, 0.02);
    runs.push_back(run_of(times_us));
  }
  return runs;
}

std::map<Verdict, int> stored_verdicts(int runs, double first_ratio) {
  std::map<Verdict, int> counts;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const std::vector<ResultFile> base = noisy_runs(random, runs, 1);
    ++counts[compare_runs(base, noisy_runs(random, runs, first_ratio)).overall()];
  }
  return counts;
}

std::vector<NamedShard> three_shards() {
  std::vector<NamedShard> shards;
  for (int index = 0; index < 3; ++index) {
    ResultFile file = run_of({});
    file.shard = {index, 3};
    file.results = {timed(text("c{}", index), 10)};
    file.clouds["street"].rows = 100;
    shards.push_back({text("s{}.json", index), file});
  }
  return shards;
}

}  // namespace

TEST_CASE("unchanged stored runs do not regress, however few they are") {
  for (const int runs : {1, 2, 3, 5}) CHECK(stored_verdicts(runs, 1)[Verdict::regressed] <= 1);
  CHECK(stored_verdicts(10, 1)[Verdict::passed] >= 90);
}

TEST_CASE("more stored runs show a smaller slowdown") {
  CHECK(stored_verdicts(1, 1.3)[Verdict::regressed] == 100);
  CHECK(stored_verdicts(2, 1.5)[Verdict::regressed] >= 95);
  CHECK(stored_verdicts(3, 1.2)[Verdict::regressed] >= 95);
  CHECK(stored_verdicts(10, 1.1)[Verdict::regressed] >= 95);
}

TEST_CASE("one run a side states the noise that it assumes") {
  const Comparison comparison = compare_runs({run_of({100, 100, 100})}, {run_of({100, 200, 50})});
  CHECK(comparison.cases[1].verdict == Verdict::regressed);
  CHECK(comparison.cases[2].verdict == Verdict::improved);
  const std::string page = report::comparison_text(comparison);
  CHECK(contains(page, "3% is assumed"));
  CHECK(contains(page, "weaker"));
  CHECK(compare_runs({run_of({100})}, {run_of({100})}).overall() == Verdict::inconclusive);
  CHECK(compare_runs({run_of({100})}, {run_of({100})}, {.assumed_noise = 0.01}).overall() == Verdict::passed);
}

TEST_CASE("a wrong, crashed or missing result fails outright") {
  const ResultFile good = run_of({100, 100});
  ResultFile bad = good;
  bad.results[1].status =
      GENERATE(Status::wrong, Status::crashed, Status::timeout, Status::unsupported, Status::out_of_memory);
  CHECK(exit_status(compare_exactly(good, bad), OnInconclusive::pass) == ExitStatus::failed);
  CHECK(exit_status(compare_runs({good, good, good}, {good, bad, good})) == ExitStatus::failed);
  CHECK(exit_status(compare_exactly(good, run_of({100}))) == ExitStatus::failed);

  // The change that mends it, or adds it, is not held up.
  for (const ResultFile& base : {bad, run_of({100})}) {
    const Comparison mended = compare_exactly(base, good);
    CHECK(mended.cases[1].verdict == Verdict::unmatched);
    CHECK(exit_status(mended) == ExitStatus::fine);
  }
}

TEST_CASE("with nothing timed on both sides nothing passes") {
  ResultFile untimed = run_of({100});
  untimed.results[0].time_us.reset();
  CHECK(contains(message_of([] { compare_exactly(run_of({}), run_of({100})); }), "has no results"));
  CHECK(compare_exactly(untimed, untimed).overall() == Verdict::inconclusive);
  CHECK(compare_exactly(run_of({100}), untimed).overall() == Verdict::failed);
}

TEST_CASE("another device, timing mode or input is refused") {
  const auto refusal = [](const std::function<void(ResultFile&)>& change) {
    ResultFile other = run_of({100});
    change(other);
    return message_of([&] { compare_exactly(run_of({100}), other); });
  };
  CHECK(
      contains(refusal([](ResultFile& file) { file.environment.device.name = "Other"; }), "another device"));
  CHECK(
      contains(refusal([](ResultFile& file) { file.environment.device.processors = 16; }), "another device"));
  CHECK(
      contains(refusal([](ResultFile& file) { file.environment.timing = TimingMode::cold; }), "timing mode"));
  CHECK(contains(refusal([](ResultFile& file) { file.results[0].edges = 9; }), "another input"));
  CHECK(
      contains(refusal([](ResultFile& file) { file.results[0].input_digest = "x"; }), "coordinates differ"));
  CHECK(refusal([](ResultFile& file) { file.environment.device.driver = "newer"; }).empty());
}

TEST_CASE("a folder of runs holds repeats of one run") {
  const test::Scratch folder;
  CHECK(contains(message_of([&] { read_runs(folder.path()); }), "no .json file"));
  folder.write("a.json", result_file_text(run_of({1})));
  folder.write("b.JSON", "\xEF\xBB\xBF" + result_file_text(run_of({2})));
  folder.write("._a.json", "what macOS adds to an archive");
  folder.write("notes.txt", "");
  CHECK(read_runs(folder.path()).size() == 2);

  SECTION("a copy is no second run") {
    folder.write("a (1).json", result_file_text(run_of({1})));
    CHECK(contains(message_of([&] { read_runs(folder.path()); }), "copies of one run"));
  }
  SECTION("nor is a shard") {
    folder.write("c.json", result_file_text(three_shards()[1].file));
    CHECK(contains(message_of([&] { read_runs(folder.path()); }), "`merge`"));
  }
}

TEST_CASE("shards merge in any order") {
  std::vector<NamedShard> shards = three_shards();
  shards[2].file.environment.matrix_flop_per_s["fp16"] = 1e12;
  const ResultFile whole = merge_shards(shards);
  CHECK(whole.results.size() == 3);
  CHECK(!whole.shard);
  CHECK(whole.environment.matrix_flop_per_s.contains("fp16"));
  std::reverse(shards.begin(), shards.end());
  CHECK(result_file_text(merge_shards(shards)) == result_file_text(whole));
}

TEST_CASE("merge names a missing, repeated or foreign shard") {
  using Shards = std::vector<NamedShard>;
  const auto refusal = [](const std::function<void(Shards&)>& change) {
    Shards shards = three_shards();
    change(shards);
    return message_of([&] { merge_shards(shards); });
  };
  CHECK(refusal([](Shards& all) { all.erase(all.begin() + 1); }) == "missing shard 1/3");
  CHECK(contains(refusal([](Shards& all) { all.push_back(all[2]); }), "shard 2/3 is repeated"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.shard.reset(); }), "s1.json is not a shard"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.shard->count = 4; }), "another split"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.sweep_digest = "x"; }), "another sweep"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.environment.commit = "x"; }), "another build"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.environment.seed = 5; }), "another seed"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.environment.device.name = "x"; }), "another device"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.clouds["street"].rows = 5; }), "other voxels"));
  CHECK(contains(refusal([](Shards& all) { all[1].file.results = all[0].file.results; }),
                 "repeats the result"));
  CHECK(contains(refusal([](Shards& all) {
                   all.resize(1);
                   all[0].file.shard->count = 2'000'000'000;
                 }),
                 "and 1999999989 more"));
}

TEST_CASE("a waiver excuses what it names, up to its size and its last day") {
  const auto verdict = [](const Waiver& waiver) {
    return compare_exactly(run_of({100, 100}), run_of({100, 120}), {waiver});
  };
  for (const char* pattern : {"c1", "c1/direct", "*/direct"}) {
    const Comparison waived = verdict({pattern, "why", "2030-06-15"});
    CHECK(exit_status(waived) == ExitStatus::fine);
    CHECK(waived.waived() == 1);
    CHECK(waived.geometric_mean->change->ratio == Approx(1));
  }
  CHECK(verdict({"c1", "why", "2031-01-01", 0.25}).overall() == Verdict::passed);
  CHECK(verdict({"c1", "why", "2031-01-01", 0.15}).overall() == Verdict::regressed);

  const Comparison expired = verdict({"c1", "why", "2030-06-14"});
  CHECK(expired.overall() == Verdict::regressed);
  CHECK(contains(expired.notes.back(), "expired on 2030-06-14"));
  const Comparison stray = verdict({"c7", "why", "2031-01-01"});
  CHECK(stray.overall() == Verdict::regressed);
  CHECK(contains(stray.notes.back(), "matches no case"));
}

TEST_CASE("a waiver can excuse a removed result, but never a wrong one") {
  const std::vector<Waiver> everything{{"*", "why", "2031-01-01"}};
  CHECK(compare_exactly(run_of({100, 100}), run_of({100}), everything).overall() == Verdict::passed);
  ResultFile wrong = run_of({100});
  wrong.results[0].status = Status::wrong;
  CHECK(compare_exactly(run_of({100}), wrong, everything).overall() == Verdict::failed);
}

TEST_CASE("a waiver file's mistakes are named") {
  const test::Scratch folder;
  const auto read = [&](const std::string& members) {
    return read_waivers(
        folder.write("w.json", "\xEF\xBB\xBF{\"version\": 1,\r\n\"waivers\": [{" + members + "}]}"));
  };
  const auto refusal = [&](const std::string& members) { return message_of([&] { read(members); }); };
  CHECK(read(R"("id": "a", "reason": "b", "expires": "2032-02-29", "up_to_percent": 12)")[0].up_to ==
        Approx(0.12));
  CHECK(contains(refusal(R"("id": "a", "reason": "b")"), "waivers[0]"));
  CHECK(read(R"("id": "a", /* a comment */ "reason": "b", "expires": "2031-01-01")").size() == 1);
  CHECK(!refusal(R"("id": "a", "id": "b", "reason": "c", "expires": "2031-01-01")").empty());
  CHECK(contains(refusal(R"("id": "a", "reason": " ", "expires": "2031-01-01")"), "say why"));
  CHECK(
      contains(refusal(R"("id": "a", "reason": "b", "expiry": "2031-01-01")"), R"(did you mean "expires")"));
  for (const char* date : {"2031-02-29", "01/02/2031", "2031-1-1", "never", ""}) {
    CHECK(contains(refusal(text(R"("id": "a", "reason": "b", "expires": "{}")", date)), "YYYY-MM-DD"));
  }
}

TEST_CASE("a verdict names each notable case with its interval, and keeps text as text") {
  const Comparison comparison = compare_exactly(run_of({100, 100, 100, 100}), run_of({100, 120, 50, 130}),
                                                {{"c3", "<img> | \x1b[31m", "2031-01-01"}});
  const std::string plain = report::comparison_text(comparison);
  CHECK(contains(plain, "+20.0% to +20.0%"));
  CHECK(contains(plain, "Verdict: regressed (1 regressed, 1 improved, 1 passed, 1 waived)"));
  CHECK(!contains(plain, "c0/direct"));
  CHECK(contains(report::comparison_text(comparison, true), "c0/direct"));
  CHECK(!contains(plain, "\x1b"));

  const std::string markdown = report::comparison_markdown(comparison);
  CHECK(contains(markdown, "| regressed | c1/direct | 100.0 us | 120.0 us | +20.0% |"));
  CHECK(contains(markdown, "&lt;img&gt; \\|"));
  CHECK(contains(report::comparison_json(comparison),
                 R"({"id":"c2/direct","verdict":"improved","base_us":100,"new_us":50,"ratio":0.5,)"));
}

TEST_CASE("the Markdown verdict of a large sweep fits in a pull request's comment") {
  std::vector<double> times_us(3000, 100);
  const ResultFile base = run_of(times_us);
  std::fill_n(times_us.begin(), 1500, 200);
  const std::string markdown =
      report::comparison_markdown(compare_runs({base}, {run_of(times_us)}, {.assumed_noise = 0}));
  CHECK(markdown.size() < 65'536);
  CHECK(contains(markdown, "1500 regressed"));
}

}  // namespace lb::stats
