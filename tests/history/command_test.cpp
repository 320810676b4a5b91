#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "support/desk.hpp"
#include "support/noise.hpp"

using namespace lb;
using namespace lb::test;

namespace {

using Edit = std::function<void(int night, ResultFile& file)>;
using Lines = std::vector<std::string>;

ResultFile nightly_run(int night) {
  Random random(night);
  ResultFile file{{.device = {.name = "Device", .processors = 8},
                   .commit = text("c{}", night),
                   .date = text("{}-01-01T03:00:00Z", 2000 + night)}};
  for (const char* id : {"a/v", "b/v"}) {
    file.results.push_back({.id = id,
                            .case_id = std::string(id, 1),
                            .config = "small",
                            .status = Status::passed,
                            .time_us = Timing{10 * luck(random, 0.005)},
                            .schedule_us = 40 * luck(random, 0.005),
                            .workspace_bytes = 1000});
  }
  file.networks.push_back({.network = "net",
                           .cloud = "c",
                           .step = "inference",
                           .chosen = {"a/v"},
                           .replayed_us = 90 * luck(random, 0.005)});
  return file;
}

class Nights : public Desk {
 public:
  // The names sort against the dates.
  explicit Nights(const Edit& edit, int count = 20) {
    for (int night = 0; night < count; ++night) {
      ResultFile file = nightly_run(night);
      edit(night, file);
      write(text("runs/{}/{}.json", night % 2, 9999 - night), result_file_text(file));
    }
  }

  Ended history(const std::string& options) { return type(tool("history runs " + options)); }
  Json json(const std::string& options = "") {
    const Ended ended = history("--json " + options);
    INFO(ended.err);
    REQUIRE(ended.status == 0);
    return Json::parse(ended.out);
  }
  // "ID at COMMIT", sorted.
  Lines changes(const std::string& options = "") {
    const Json found = json(options);
    Lines lines;
    for (const Json& change : found["changes"]) {
      lines.push_back(text("{} at {}", change["id"].get<std::string>(), change["commit"].get<std::string>()));
    }
    std::ranges::sort(lines);
    return lines;
  }
};

void slow_from_night_12(int night, ResultFile& file) {
  if (night >= 12) file.results[0].time_us->median *= 1.2;
}

}  // namespace

TEST_CASE("a change names the first run after the step") {
  Nights nights([](int night, ResultFile& file) {
    slow_from_night_12(night, file);
    file.results[1].time_us->median *= std::pow(1.01, night);
    if (night == 12) file.environment.labels = {{"branch", "main"}};
    if (night >= 12) file.results[0].config = "large";
  });
  const Json found = nights.json();
  REQUIRE(found["changes"].size() == 1);
  const Json& change = found["changes"][0];
  CHECK(change["id"] == "a/v");
  CHECK(change["commit"] == "c12");
  CHECK(change["labels"] == Json{{"branch", "main"}});
  CHECK(change["file"] == "0/9987.json");
  CHECK(change["ratio"].get<double>() == Approx(1.2).epsilon(0.01));
  CHECK(change["before"].get<double>() == Approx(10).epsilon(0.01));
  CHECK(change["from"]["commit"] == "c11");
  CHECK(change["from"]["labels"] == Json::object());
  REQUIRE(found["drifts"].size() == 1);
  CHECK(found["drifts"][0]["id"] == "b/v");
  const std::string page = nights.history("").out;
  CHECK(contains(page, "Step at 2012-01-01T03:00:00Z, 0/9987.json, commit c12, branch=main\na/v"));
  CHECK(contains(page, "configuration small -> large"));
  CHECK(contains(page, "History: 1 step and 1 drift"));
}

TEST_CASE("every cost has its own series") {
  Nights nights([](int night, ResultFile& file) {
    if (night >= 5) file.results[0].schedule_us *= 3;
    if (night >= 7) file.results[0].pack_us = 2;
    if (night >= 9) file.networks[0].replayed_us *= 1.1;
    if (night >= 11) file.results[1].schedule_us = 0;
    if (night >= 19) file.results[1].workspace_bytes = 1030;
  });
  CHECK(nights.changes() == Lines{"a/v:pack_us at c7", "a/v:schedule_us at c5", "b/v:schedule_us at c11",
                                  "b/v:workspace_bytes at c19", "net/c/fp32/inference:replayed_us at c9"});
  CHECK(nights.json("--filter '*:pack_us'")["changes"][0]["ratio"].is_null());
  CHECK(nights.changes("--filter b --min-effect 5") == Lines{"b/v:schedule_us at c11"});
  check_refused(nights.history("--filter nothing"), "no series matches");
}

TEST_CASE("other devices, inputs and configurations are kept apart") {
  const std::vector<std::function<void(ResultFile&)>> differences{
      [](ResultFile& file) { file.environment.device.name = "Other"; },
      [](ResultFile& file) { file.environment.device.processors = 4; },
      [](ResultFile& file) { file.environment.timing = TimingMode::cold; },
      [](ResultFile& file) { file.results[0].input_digest = "other"; },
      [](ResultFile& file) { file.results[0].layer.channels_in = 2; },
      [](ResultFile& file) { file.results[0].edges = 5; }};
  for (const auto& differ : differences) {
    Nights nights([&](int night, ResultFile& file) {
      if (night < 10) return;
      differ(file);
      file.results[0].time_us->median *= 2;
      file.networks[0].replayed_us *= 2;
    });
    CHECK(nights.changes().empty());
  }
  Nights flipping([](int night, ResultFile& file) {
    if (night / 3 % 2 == 0) return;
    file.results[0].config = "large";
    file.results[0].schedule_us *= 2;
    file.results[0].workspace_bytes = night < 15 ? 5000 : 6000;
  });
  CHECK(flipping.changes() == Lines{"a/v:workspace_bytes at c15"});
}

TEST_CASE("times that cannot be trusted are left out and counted") {
  Nights nights([](int night, ResultFile& file) {
    if (night < 12) return;
    Result& result = file.results[0];
    result.time_us->median *= 5;
    file.networks[0].replayed_us *= 5;
    result.status = night < 15 ? Status::unchecked : night < 17 ? Status::wrong : Status::passed;
    result.disturbed = file.networks[0].disturbed = night >= 17;
    if (night == 19) result.workspace_bytes = 2000;
  });
  CHECK(nights.changes() == Lines{"a/v:workspace_bytes at c19"});
  CHECK(contains(nights.history("").out, "6 disturbed, 6 unchecked, 4 failed"));
}

TEST_CASE("a step must exceed what the timer resolves") {
  for (const TimingMode timing : {TimingMode::warm, TimingMode::cold}) {
    Nights nights([&](int night, ResultFile& file) {
      slow_from_night_12(night, file);
      file.environment.timer_us = 1.024;
      file.environment.timing = timing;
    });
    CHECK(nights.changes().size() == (timing == TimingMode::warm ? 1 : 0));
  }
}

TEST_CASE("shards add points, and copies add none") {
  Nights nights([](int, ResultFile&) {});
  for (int night = 20; night < 24; ++night) {
    ResultFile whole = nightly_run(night);
    whole.networks.clear();
    slow_from_night_12(night, whole);
    if (night == 23) whole.results[1].time_us->median *= 2;  // twice, it would be a step
    for (const int index : {0, 1}) {
      ResultFile shard{whole.environment, "", Shard{index, 2}, {}, {whole.results[index]}};
      shard.environment.date.replace(17, 1, std::to_string(index));
      nights.write(text("runs/{}-{}.json", night, index), result_file_text(shard));
    }
    if (night == 23) nights.write("runs/merged.json", result_file_text(whole));
  }
  nights.write("runs/resaved.JSON", Json::parse(nights.read("runs/merged.json")).dump(2));
  std::filesystem::create_directory_symlink("..", nights.path() / "runs/0/loop");
  CHECK(nights.changes() == Lines{"a/v at c20"});
  const Json found = nights.json();
  CHECK(found["runs"] == 27);
  CHECK(found["skipped"].size() == 3);
}

TEST_CASE("every format names the files that were not used, and no absolute path") {
  Nights nights([](int night, ResultFile& file) {
    slow_from_night_12(night, file);
    file.environment.labels = {{"note", "<i>|\x1b"}};
  });
  ResultFile undated = nightly_run(0);
  undated.environment.date = "";
  nights.write("runs/undated.json", result_file_text(undated));
  nights.write("runs/cut.json", nights.read("runs/0/9999.json").substr(0, 500));
  nights.write("runs/newer.json", R"({"version": 2, "environment": {}, "results": []})");
  nights.write("runs/latin\xe9.json", "\xe9");
  for (const char* name : {"verdict.json", "tuning.json"}) {
    std::filesystem::copy(text("{}/tests/formats/v1/{}", SOURCE_FOLDER, name), nights.path() / "runs");
  }
  REQUIRE(mkfifo((nights.path() / "runs/pipe.json").c_str(), 0600) == 0);
  nights.succeeds(text("history '{}/runs' -o h.md -o h.html -o h.json -o h.txt", nights.path().string()));
  for (const std::string output : {"h.md", "h.html", "h.json", "h.txt"}) {
    const std::string page = nights.read(output);
    INFO(page);
    for (const std::string name :
         {"undated", "cut", "newer", "latin\uFFFD", "verdict", "tuning", "pipe", "9987"}) {
      CHECK(contains(page, name + ".json"));
    }
    CHECK_FALSE(contains(page, nights.path().string()));
    CHECK_FALSE(contains(page, "\x1b"));
    CHECK(contains(page, "<i>") == (output == "h.json" || output == "h.txt"));
  }
}

TEST_CASE("an output replaces an earlier history, and no result") {
  Nights nights(slow_from_night_12);
  const Json first = nights.json("-o runs/history.json");
  CHECK(nights.json("-o runs/history.json") == first);
  CHECK(nights.json() == first);
  nights.write("runs/cut.json", "{");
  nights.write("elsewhere.json", nights.read("runs/0/9999.json"));
  for (const std::string name : {"runs/0/9999.json", "runs/cut.json", "elsewhere.json"}) {
    const std::string before = nights.read(name);
    check_refused(nights.history("-o " + name), "would replace an input");
    CHECK(nights.read(name) == before);
  }
  check_refused(nights.history("-o h.csv"), "writes no .csv");
}

TEST_CASE("a folder with nothing to read is refused") {
  Nights nights(slow_from_night_12, 0);
  check_refused(nights.history(""), "not a folder");
  nights.write("runs/notes.txt", "");
  check_refused(nights.history(""), "holds no result file");
  nights.write("runs/cut.json", "{");
  check_refused(nights.history(""), "cut.json: not valid JSON");
}

TEST_CASE("the page has a line for each series, of bounded size") {
  Nights nights(slow_from_night_12, 1000);
  const std::string page = nights.history("--format html").out;
  const auto occurrences = [&](const std::string& part) {
    int count = 0;
    for (size_t at = page.find(part); at != std::string::npos; at = page.find(part, at + 1)) ++count;
    return count;
  };
  CHECK(occurrences("<path class=\"values\"") == 7);
  CHECK(occurrences("<path class=\"rise\"") == 1);
  CHECK(occurrences("http") + occurrences("src=") == 0);
  CHECK(page.size() - page.find("<main>") < 10'000);
}
