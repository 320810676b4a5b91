#include <set>

#include "core/error.hpp"
#include "run/journal.hpp"
#include "support/desk.hpp"
#include "worker/process.hpp"

namespace lb::test {
namespace {

constexpr const char* kHeldRun = "--variants held --check-only -o r.json";

// Starts a sweep of 1 to 4 channels and waits until its worker hangs in the third case. Gives that process.
int start_held(Desk& desk) {
  desk.write("sweep.json", conv_sweep("[1, 2, 3, 4]"));
  desk.write("hold-3", "");
  desk.start(Desk::run_line(text("{} --max-failures 0", kHeldRun)));
  REQUIRE(eventually(
      [&] { return contains(desk.read(".err"), "holding") && desk.read(".err").ends_with(".\n"); }));
  std::filesystem::remove(desk.path() / "hold-3");
  return std::stoi(line_after(desk.read(".err"), "holding 3 channels in process "));
}

std::set<int> channels_run(const Ended& ended) {
  std::set<int> found;
  for (int channels = 1; channels < 100; ++channels) {
    if (contains(ended.err, text("running {} channels", channels))) found.insert(channels);
  }
  return found;
}

int64_t passed(const std::vector<Result>& results) {
  return std::ranges::count(results, Status::passed, &Result::status);
}

Result named(const std::string& id, Status status = Status::passed) {
  return {.id = id, .case_id = "case", .cloud = "ball", .variant = "variant", .status = status};
}

}  // namespace

TEST_CASE("running out of memory fails a run only if no other variant ran the case") {
  Desk desk;
  CHECK(desk.run("--variants 'fatal_[gn]*' --check-only").status == 0);
  const Ended alone = desk.run("--variants fatal_greed --check-only");
  CHECK(alone.status == 3);
  CHECK(contains(alone.err, "No variant ran ball/conv/k3/c4/fp32/forward"));
}

TEST_CASE("a case that no chosen variant is for says so") {
  const Ended ended = Desk().run("--variants 'cpu_poo?'");
  CHECK(ended.status == 3);
  CHECK(contains(ended.err, "forward: none of those chosen is for this layer and device"));
}

TEST_CASE("a worker killed from outside costs one result") {
  Desk desk;
  kill(start_held(desk), SIGKILL);
  CHECK(desk.finish().status == 3);
  CHECK(desk.results().at(2).status == Status::crashed);
  CHECK(passed(desk.results()) == 3);
}

TEST_CASE("a stopped run leaves no worker and the old result file, and resumes with the rest") {
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    INFO("signal " << signal);
    Desk desk;
    desk.write("r.json", "earlier");
    const int worker = start_held(desk);
    desk.send(signal);
    const Ended stopped = desk.finish();
    CHECK(stopped.status == 128 + signal);
    CHECK(contains(stopped.err, "--resume") == (signal != SIGKILL));
    CHECK(contains(stopped.out, "2 passed") == (signal != SIGKILL));
    CHECK(eventually([&] { return is_gone(worker); }));
    CHECK(desk.read("r.json") == "earlier");

    const Ended resumed = desk.run(text("{} --resume", kHeldRun));
    CHECK(resumed.status == 0);
    CHECK(channels_run(resumed) == std::set{3, 4});
    CHECK(passed(desk.results()) == 4);
    CHECK(!desk.has("r.json.journal"));
  }
}

TEST_CASE("resume refuses the journal of another run and leaves it as it is") {
  Desk desk;
  start_held(desk);
  desk.send(SIGKILL);
  desk.finish();
  const std::string journal = desk.read("r.json.journal");
  const auto resume = [&](const std::string& more) {
    return Desk::run_line(text("{} --resume {}", kHeldRun, more));
  };

  check_refused(desk.type(resume("--seed 9")), "another seed");
  check_refused(desk.type(resume("--shard 0/2")), "another shard");
  check_refused(desk.type(resume("--filter '*c4*'")), "another sweep");
  check_refused(desk.type(resume(text("--plugin '{}'", plugin_path("example_cpu")))),
                "another set of plug-ins");
  check_refused(desk.run("--variants held -o r.json --resume"), "another kind of run");
  check_refused(desk.type("export OMP_NUM_THREADS=2 && " + resume("")),
                "another number of threads (1; now 2)");
  std::string other_build = resume("");
  other_build.replace(other_build.find(kBinary), kBinary.size(), "./other");
  check_refused(desk.type(text("cp '{}' other && echo >> other && {}", kBinary, other_build)),
                "another build");
  desk.write("sweep.json", conv_sweep("[1, 2, 3, 5]"));
  check_refused(desk.type(resume("")), "another sweep");
  CHECK(desk.read("r.json.journal") == journal);

  CHECK(channels_run(desk.run(kHeldRun)) == std::set{1, 2, 3, 5});
  CHECK(desk.read("r.json.journal.old") == journal);
}

TEST_CASE("a full disk keeps the finished results") {
  Desk desk;
  desk.write("sweep.json", conv_sweep("[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]"));
  desk.write("r.json", "earlier");
  const Ended full = desk.type("ulimit -f 6 && " + Desk::run_line(kHeldRun));
  CHECK(full.status == 2);
  CHECK(contains(full.err, "r.json.journal: cannot write"));
  CHECK(desk.read("r.json") == "earlier");
  const int cut_short = *channels_run(full).rbegin();
  REQUIRE(cut_short > 1);

  const Ended resumed = desk.run(text("{} --resume", kHeldRun));
  CHECK(*channels_run(resumed).begin() == cut_short);
  CHECK(passed(desk.results()) == 12);
}

TEST_CASE("a journal cut anywhere gives its whole results and takes more") {
  const Scratch scratch;
  const auto path = scratch.path() / "journal";
  const run::RunIdentity identity{{"device", "first"}};
  {
    run::Journal journal(path, identity, false);
    for (const char* id : {"a", "b", "c"}) journal.add(named(id));
  }
  const std::string whole = read_file(path, 1 << 20);
  for (size_t length = 0; length < whole.size() + 23; length += 23) {
    const std::string part = whole.substr(0, length);
    scratch.write("journal", part);
    run::Journal(path, identity, true).add(named("d"));
    const run::Journal reopened(path, identity, true);
    CHECK(std::ssize(reopened.earlier_results()) == std::max<int64_t>(1, std::ranges::count(part, '\n')));
    CHECK(reopened.earlier_results().back().id == "d");
  }
}

TEST_CASE("a journal has one writer, one device and a version") {
  const Scratch scratch;
  const auto path = scratch.path() / "journal";
  const auto refusal = [&](const char* device) {
    return message_of([&] { const run::Journal journal(path, {{"device", device}}, true); });
  };
  {
    const run::Journal open(path, {{"device", "H100"}}, false);
    CHECK(contains(refusal("H100"), "another run is writing it"));
  }
  CHECK(contains(refusal("A100"), "another device (H100; now A100)"));
  scratch.write("journal", "{\"journal\": 2}\n");
  CHECK(contains(refusal("H100"), "version 2 is newer"));
}

TEST_CASE("no unfinished run's journal is overwritten by later ones") {
  const Scratch scratch;
  const auto path = scratch.path() / "journal";
  for (const std::string id : {"a", "", "b", "c"}) {
    run::Journal journal(path, {}, false);
    if (!id.empty()) journal.add(named(id));
  }
  for (const auto& [ending, id] :
       std::map<std::string, std::string>{{".old", "a"}, {".old.2", "b"}, {"", "c"}})
    CHECK(run::Journal(path.string() + ending, {}, true).earlier_results().at(0).id == id);
}

TEST_CASE("resuming tries a killed worker's result again, but not a crash") {
  Desk desk;
  desk.write("sweep.json", ball_sweep(R"(
    {"cloud": "ball", "op": "conv", "channels": [1, 2], "variants": "held"},
    {"cloud": "ball", "op": "conv", "channels": 3, "variants": "fatal_crash"},
    {"cloud": "ball", "op": "conv", "channels": 4, "variants": "held"})"));
  const std::string options = "--check-only --max-failures 0 -o r.json --resume";
  const auto worker_holding = [&](int channels) {
    const std::string label = text("holding {} channels in process ", channels);
    REQUIRE(
        eventually([&] { return contains(desk.read(".err"), label) && desk.read(".err").ends_with(".\n"); }));
    return std::stoi(line_after(desk.read(".err"), label));
  };
  for (const char* name : {"hold-1", "hold-4"}) desk.write(name, "");
  desk.start(Desk::run_line(options));
  kill(worker_holding(1), GENERATE(SIGKILL, SIGTERM));
  worker_holding(4);
  desk.send(SIGTERM);
  desk.finish();
  for (const char* name : {"hold-1", "hold-4"}) std::filesystem::remove(desk.path() / name);

  const Ended resumed = desk.run(options);
  CHECK(contains(resumed.err, "holds 2 results"));
  CHECK(channels_run(resumed) == std::set{1, 4});
  CHECK(passed(desk.results()) == 3);
  CHECK(desk.results().at(2).status == Status::crashed);
}

}  // namespace lb::test
