#include <sstream>

#include "report/progress.hpp"
#include "report/table_of_results.hpp"
#include "support/catch.hpp"

namespace lb::test {

TEST_CASE("the table stars the fastest passed result and keeps control characters out") {
  const std::string table = report::table_of_results(
      {{.case_id = "c", .variant = "slow", .status = Status::passed, .time_us = Timing{.median = 30}},
       {.case_id = "c", .variant = "fast", .status = Status::passed, .time_us = Timing{.median = 10}},
       {.case_id = "c",
        .variant = "bad",
        .status = Status::wrong,
        .reason = "\x1b[2J",
        .time_us = Timing{.median = 1}}});
  CHECK(contains(table, "*  fast"));
  CHECK(contains(line_after(table, "slow"), "3.00x"));
  CHECK(contains(table, "\\x1b[2J"));
  CHECK(contains(table, "2 passed, 1 wrong"));
}

TEST_CASE("progress draws a bar on a terminal only") {
  for (const int columns : {0, 60}) {
    std::ostringstream out;
    report::Progress progress(out, columns);
    progress.start(4, 1);
    progress.advance();
    progress.working_on("next");
    progress.say("note");
    CHECK((out.str() == "note\n") == (columns == 0));
    CHECK(contains(out.str(), "[##########..........] 2/4") == (columns > 0));
    CHECK(contains(out.str(), " left  next") == (columns > 0));
  }
}

}  // namespace lb::test
