#include <cmath>

#include "core/json/fields.hpp"
#include "core/result_json.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace lb::test {
namespace {

ResultFile file_with(const std::string& results) {
  const Scratch scratch;
  return read_result_file(
      scratch.write("r.json", R"({"version": 1, "environment": {}, "results": [)" + results + "]}"));
}

}  // namespace

TEST_CASE("a stored file's mistake is told with the file, the path and the cause") {
  const auto complaint = [](const std::string& members) {
    return message_of([&] { file_with(R"({"id": "a", "status": "passed"}, {)" + members + "}"); });
  };
  CHECK(contains(complaint(R"("id": "b")"), R"(r.json: $.results[1]: the key "status" is missing)"));
  CHECK(contains(complaint(R"("id": "b", "status": "past")"),
                 R"(unknown status "past"; did you mean "passed")"));
  CHECK(contains(complaint(R"("id": "a", "status": "wrong")"), R"($.results: "a" appears twice)"));

  const std::string sound = R"("id": "b", "status": "passed", )";
  CHECK(contains(complaint(sound + R"("time_us": {"median": 1, "samples": [1, "x"]})"),
                 R"($.results[1].time_us.samples[1]: expected a number, found "x")"));
  CHECK(
      contains(complaint(sound + R"("time_us": {"median": -1})"), "time_us: the median cannot be negative"));
  CHECK(contains(complaint(sound + R"("kernel": "3x3")"), "kernel: expected one number or three"));
  CHECK(contains(complaint(sound + R"("groups": 1e10)"), "groups: expected a whole number"));
}

TEST_CASE("unknown keys are passed over, and null is absent except in an error") {
  const Result result = file_with(R"({"id": "c/v", "variant": "v", "status": "wrong", "novelty": [1],
      "time_us": null, "workspace_bytes": 9007199254740993, "error": {"max_abs": null}})")
                            .results.at(0);
  CHECK(result.case_id == "c");
  CHECK(!result.time_us);
  CHECK(result.workspace_bytes == 9007199254740993);
  CHECK(std::isinf(result.error.value().max_abs));
  CHECK(result.error.value().bound_ratio == 0);
}

TEST_CASE("measures are written with five digits, counts whole, and blanks not at all") {
  const Result result{
      .id = "a", .status = Status::passed, .time_us = Timing{1.234567}, .useful_flop = 1234567.4};
  const std::string line = json_line(result);
  CHECK(contains(line, R"("time_us":{"median":1.2346,"spread":0,"samples":[]})"));
  CHECK(contains(line, R"("useful_flop":1234567,"useful_flop_per_s":999970000000,"deterministic":false})"));
  CHECK(json_line(read_as<Result>(JsonNode::parse(line, "line"))) == line);
}

}  // namespace lb::test
