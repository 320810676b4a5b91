#include "core/files.hpp"
#include "core/random.hpp"
#include "core/result_json.hpp"
#include "history/run_reader.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using namespace lb;
using namespace lb::history;
using namespace lb::test;

namespace {

const std::filesystem::path kSource = SOURCE_FOLDER;

bool read_alike(const Run& one, const Run& other) {
  const auto head = [](const Run& run) {
    return result_file_text({run.environment, run.sweep_digest}) + (run.is_shard ? "shard" : "");
  };
  return head(one) == head(other) &&
         std::ranges::equal(one.readings, other.readings, [](const Reading& a, const Reading& b) {
           return *a.subject == *b.subject && a.costs == b.costs;
         });
}

// Whether the file was accepted.
bool check_readers_agree(RunReader& reader, const std::filesystem::path& path) {
  Run strict, quick;
  const std::string refusal = message_of([&] { strict = run_of(read_result_file(path)); });
  REQUIRE(message_of([&] { quick = reader.read(path); }) == refusal);
  REQUIRE(read_alike(strict, quick));
  return refusal.empty();
}

const std::string kTwoResults = R"({"version":1,"environment":{"date":"2027-01-01T00:00:00Z"},"results":[
{"id":"a","status":"passed","kernel":3,"rows_in":12,"time_us":{"median":11.5,"spread":1e-05,"samples":[11,12.5],
"sm_clock_mhz":1980},"schedule_us":150.25,"pack_us":2,"tried_us":{"x":1.5},"error":{"max_abs":0.5,"bound_ratio":null}},
{"id":"b","status":"passed","time_us":{"median":10},"disturbed":false,"workspace_bytes":1024,"new":[{"k":[1]}]}],
"networks":[{"network":"n","replayed_us":20,"chosen":["a","b"]}]})";

}  // namespace

TEST_CASE("the quick reader agrees with the strict one on the stored files") {
  RunReader reader;
  int accepted = 0, refused = 0;
  for (const char* folder : {"tests/formats/v1", "results/h100"}) {
    for (const auto& entry : std::filesystem::directory_iterator(kSource / folder)) {
      if (entry.path().extension() != ".json" || entry.file_size() > 300'000) continue;
      INFO(entry.path());
      const bool is_result = check_readers_agree(reader, entry.path());
      ++(is_result ? accepted : refused);
      if (is_result) CHECK_NOTHROW(reader.read_plain(read_file(entry.path(), 300'000)));
    }
  }
  CHECK(accepted >= 10);
  CHECK(refused >= 4);
}

TEST_CASE("results that differ only in their measurements have one skeleton") {
  const auto skeleton_of = [](const std::string& measurements) {
    Skeleton found;
    strip_results(R"({"results": [{"id": "a", )" + measurements + "}]}",
                  [&](const Skeleton& one) { found = one; });
    return found;
  };
  const Skeleton first = skeleton_of(R"("time_us": {"median": 2.5e1, "samples": [1, 2.5, 3]}, "pack_us": 7)");
  CHECK(first.json == skeleton_of(R"("time_us": {"median": 3, "samples": [4]}, "pack_us": 0.125)").json);
  CHECK(first.median_us == 25);
  CHECK(first.pack_us == 7);
}

TEST_CASE("the quick reader agrees with the strict one on damaged files") {
  const std::vector<std::string> scraps{"",
                                        "-",
                                        "0",
                                        "9",
                                        ".",
                                        ".5",
                                        "e9",
                                        "e999",
                                        ",",
                                        ":",
                                        "\"",
                                        "\\",
                                        "[",
                                        "]",
                                        "{",
                                        "}",
                                        " ",
                                        "\xff",
                                        "\n",
                                        "null",
                                        "a",
                                        "/**/",
                                        {'\0'},
                                        "\\u0061",
                                        "99999999999",
                                        "\"pack_us\":3,",
                                        "\"results\":[],"};
  const Scratch scratch;
  RunReader reader;
  Random random(5);
  int accepted = 0;
  constexpr int kTrials = 6000;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::string bytes = kTwoResults;
    const size_t place = random.integer(0, bytes.size()), length = random.integer(0, 2);
    bytes.replace(place, length, scraps[random.integer(0, scraps.size() - 1)]);
    INFO(bytes);
    accepted += check_readers_agree(reader, scratch.write("r.json", bytes));
  }
  CHECK(accepted > kTrials / 10);
  CHECK(accepted < kTrials * 9 / 10);
  CHECK(check_readers_agree(reader, scratch.write("r.json", "\xEF\xBB\xBF" + kTwoResults + "\r\n// a note")));
  CHECK_FALSE(check_readers_agree(reader, scratch.write("r.json", "{\"a\":" + std::string(100'000, '['))));
}

TEST_CASE("dates are compared as times") {
  const std::optional<double> noon = seconds_of("2027-01-02T12:00:00Z");
  CHECK(noon == 1798891200);
  for (const char* date : {"2027-01-02T14:00:00+02:00", "2027-01-02 07:00-0500", "2027-01-02T12:00:00.000"}) {
    CHECK(seconds_of(date) == noon);
  }
  CHECK(seconds_of("2027-01-02") == 1798848000);
  for (const char* date :
       {"", "today", "2027-02-30", "2027-01-02T25:00:00Z", "2027-01-02T12:00:nanZ", "2027-01-02x"}) {
    CHECK_FALSE(seconds_of(date));
  }
}
