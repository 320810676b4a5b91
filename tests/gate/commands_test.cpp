#include <sys/wait.h>

#include <cstdlib>

#include "core/files.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace lb {
namespace {

using test::contains;

// Real times vary, so verdicts on them are asked only with a limit that no noise reaches.
constexpr const char* kAnyTimePasses = "--min-effect-us 1e9 --inconclusive pass";

class Session {
 public:
  Session() {
    folder_.write("sweep.json", R"({"version": 1, "clouds": {"ball": {"generate": "shell", "resolution": 8}},
      "cases": [{"cloud": "ball", "op": "conv", "kernel": 3, "channels": [4, 8]}]})");
  }

  // The exit status. The output is in "out" and "err", and $OLD is the build that speaks protocol 1.
  int run(const std::string& arguments, const std::string& variables = "") const {
    const std::string line = text("cd '{}' && OLD='{}' && OMP_NUM_THREADS=1 {} '{}' {} >out 2>err",
                                  folder_.path().string(), LB_OLD_BUILD, variables, LB_PROGRAM, arguments);
    const int status = std::system(line.c_str());
    UNSCOPED_INFO(line << '\n' << read("out") << read("err"));
    return WEXITSTATUS(status);
  }
  std::string read(const std::string& name) const { return read_file(folder_.path() / name, 1 << 20); }
  const test::Scratch& folder() const { return folder_; }

 private:
  test::Scratch folder_;
};

}  // namespace

TEST_CASE("the program gates itself on the CPU") {
  const Session session;
  CHECK(session.run(
            text("gate sweep.json --base '{}' --device cpu --max-time 0 --min-samples 1 --processes {} {} "
                 "-o verdict.md -o verdict.json",
                 LB_PROGRAM, GENERATE(1, 10), kAnyTimePasses)) == 0);
  CHECK(contains(session.read("out"), "Measured in pairs of fresh processes"));
  CHECK(contains(session.read("verdict.md"), "| ball/conv/k3/c8/fp32/forward/"));
  CHECK(contains(session.read("verdict.json"), R"("pairs_us":{"base":[)"));
}

TEST_CASE("builds that speak protocol 1 can be gated") {
  const Session session;
  const std::string gate = R"(gate sweep.json --base "$OLD" --new "$OLD" )";
  CHECK(session.run(gate) == 0);
  CHECK(session.run(gate + "--plugin slower") == 0);
  CHECK(session.run(gate + "--base-plugin slower") == 0);
  CHECK(contains(session.read("out"), "1 improved"));
  CHECK(session.run(gate + "--new-plugin slower") == 1);
  CHECK(contains(session.read("out"), "+10.0%"));
  CHECK(session.run(gate + "--new-plugin slower --min-effect 15") == 0);

  session.folder().write(
      "waivers.json",
      R"({"version": 1, "waivers": [{"id": "*/old", "reason": "known", "expires": "9999-12-31"}]})");
  CHECK(session.run(gate + "--new-plugin slower --waivers waivers.json") == 0);
  CHECK(session.run(gate + "--new-plugin crashes --waivers waivers.json") == 3);
  CHECK(contains(session.read("out"), "exit status 7"));

  CHECK(session.run(R"(gate sweep.json --new "$OLD" --calibrate)") == 0);
  CHECK(contains(session.read("out"), "detectable"));
}

TEST_CASE("a gate that cannot be run says why") {
  const Session session;
  const auto refusal = [&](const std::string& arguments, const std::string& variables = "") {
    CHECK(session.run("gate sweep.json " + arguments, variables) == 2);
    CHECK(session.read("out").empty());
    return session.read("err");
  };
  CHECK(contains(refusal(""), "--base is required"));
  CHECK(contains(refusal("--base ./absent"), "the base build: ./absent: cannot start"));
  CHECK(contains(refusal("--base true"), "not a latticebench"));
  CHECK(contains(refusal(R"(--base "$OLD" --device cpu)"), "another device"));
  CHECK(contains(refusal(R"(--base "$OLD" --device cpu)", "PROTOCOL=1000"), "speaks protocol 1000"));
  CHECK(contains(refusal(R"(--base "$OLD" --calibrate)"), "takes no --base"));
  CHECK(contains(refusal("--calibrate --processes 3"), "an even number"));
  CHECK(contains(refusal("--calibrate -o ./sweep.json"), "would replace an input"));
}

TEST_CASE("shards are run, merged and compared") {
  const Session session;
  for (const int shard : {0, 1}) {
    REQUIRE(session.run(text("run sweep.json --device cpu --max-time 0 --shard {0}/2 -o {0}.json", shard)) ==
            0);
  }
  CHECK(session.run("merge 1.json -o runs/whole.json") == 2);
  CHECK(contains(session.read("err"), "missing shard 0/2"));
  REQUIRE(session.run("merge 1.json 0.json -o runs/whole.json") == 0);

  ResultFile slower = read_result_file(session.folder().path() / "runs/whole.json");
  Timing& timing = slower.results.back().time_us.value();
  timing.median = 2 * timing.median + 2;
  session.folder().write("slower.json", result_file_text(slower));
  CHECK(session.run("compare runs runs/whole.json --noise 1") == 0);
  CHECK(session.run("compare runs slower.json --json") == 1);
  CHECK(
      contains(session.read("out"), text(R"({{"id":"{}","verdict":"regressed")", slower.results.back().id)));
  CHECK(session.run("compare runs 0.json") == 3);
  CHECK(session.run("compare runs runs --min-effect-us 0") == 4);
  CHECK(session.run("compare runs slower.json -o slower.json") == 2);
  CHECK(session.run("compare runs slower.json -o runs/verdict.json") == 2);
}

}  // namespace lb
