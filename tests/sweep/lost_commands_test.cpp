#include "support/desk.hpp"

namespace lb::test {

TEST_CASE("no command passes a cloud that lost its points or its rows") {
  const auto [cloud, cause] = GENERATE(table<std::string, std::string>(
      {{R"("street", "size": 100, "voxel": 1, "range": [[500, 500, 500], [600, 600, 600]])",
        "`range` drops all"},
       {R"("shell", "resolution": 4, "offset": [90, 0, 0])", "leaves none of the"}}));
  const std::string command = GENERATE("run -o out.json", "run --dry-run", "run --check-only --in-process",
                                       "tune -o out.json", "gate --calibrate -o out.json");
  Desk desk;
  desk.write("sweep.json", text(R"({{"clouds": {{"c": {{"generate": {}}}}},
                                     "cases": [{{"cloud": "c", "stride": 2, "extent": 8}}]}})",
                                cloud));
  const Ended ended = desk.type(Desk::tool(command + " --device cpu sweep.json"));
  INFO(command << '\n' << ended.err);
  CHECK(ended.status == 2);
  CHECK(contains(ended.err, cause));
  CHECK(!desk.has("out.json"));
}

}  // namespace lb::test
