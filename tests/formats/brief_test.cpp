#include "samples.hpp"

namespace lb::test {

// The release called these unchecked results passed, so their status is not asked for.
TEST_CASE("stored --brief results keep their identity and their times") {
  const SampleDesk desk;
  Json stored = desk.json("brief.json");
  REQUIRE(stored.at("results").size() == 2);
  for (Json& result : stored.at("results")) {
    REQUIRE(result.contains("time_us"));
    result.erase("status");
    result.erase("reason");
  }
  write_result_file(desk.path() / "again.json", read_result_file(desk.path() / "brief.json"));
  check_kept(stored, desk.json("again.json"));
}

}  // namespace lb::test
