#include "support/desk.hpp"
#include "worker/process.hpp"
#include "worker/worker.hpp"

namespace lb::test {

TEST_CASE("a variant that crashes, is killed, exits, fails or wants too much memory costs one result") {
  Desk desk;
  const Ended ended = desk.run("--variants 'fatal_[!h]*' --check-only --max-failures 0 -o r.json");
  CHECK(ended.status == 3);
  const std::map<std::string, std::pair<Status, std::string>> expected{
      {"fatal_crash", {Status::crashed, "signal 11"}},
      {"fatal_kill", {Status::crashed, "signal 9"}},
      {"fatal_exit", {Status::crashed, "exit status 0"}},
      {"fatal_error", {Status::crashed, "out of luck"}},
      {"fatal_greed", {Status::out_of_memory, "cannot allocate"}},
      {"fatal_not", {Status::passed, ""}}};
  const auto results = desk.by_variant();
  REQUIRE(results.size() == expected.size());
  for (const auto& [variant, outcome] : expected) {
    const Result& result = results.at(variant);
    INFO(variant << ": " << result.reason);
    CHECK(result.status == outcome.first);
    CHECK(contains(result.reason, outcome.second));
    CHECK(result.edges == results.at("fatal_not").edges);
  }
}

TEST_CASE("a variant that hangs costs one result") {
  Desk desk;
  const Ended ended =
      desk.run("--variants 'fatal_[hn]*' --check-only --timeout 1 --max-failures 0 -o r.json");
  CHECK(ended.status == 3);
  CHECK(desk.by_variant().at("fatal_hang").status == Status::timeout);
  CHECK(desk.by_variant().at("fatal_not").status == Status::passed);
  CHECK(contains(line_after(ended.err, "reproduce: "), "--timeout 1"));
}

TEST_CASE("what a variant prints disturbs neither the supervisor nor the results") {
  Desk desk;
  const Ended ended = desk.run("--variants chatty --check-only -o -");
  CHECK(contains(ended.err, "reply"));
  CHECK(std::ranges::count(desk.results(".out"), Status::passed, &Result::status) == 1);
}

TEST_CASE(
    "a killed worker is out of memory only if the kernel has killed for memory since it was last heard") {
  const Scratch scratch;
  const auto count_kills = [&](int kills) {
    return scratch.write("vmstat", text("pgfault 7\noom_kill {}\n", kills));
  };
  for (const bool heard_since : {false, true}) {
    worker::WorkerProcess process(kBinary, false, count_kills(4));
    count_kills(5);
    if (heard_since) process.seen_alive();
    const worker::Ending ending = process.stop();
    CHECK(ending.status == (heard_since ? Status::crashed : Status::out_of_memory));
    CHECK(worker::was_killed({.reason = ending.reason}));
  }
}

TEST_CASE("a worker that speaks a newer protocol is refused") {
  const Scratch scratch;
  const auto program =
      scratch.write("newer", "#!/bin/sh\necho '{\"event\": \"hello\", \"protocol\": 99}' >&3\n");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  CHECK(contains(message_of([&] { worker::start_worker(program, {}); }), "speaks protocol 99"));
  CHECK(contains(message_of([&] { worker::start_worker("true", {}); }), "not a latticebench"));
}

}  // namespace lb::test
