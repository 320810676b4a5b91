#include "device/core_watch.hpp"

#include "core/text.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace lb::test {

TEST_CASE("a wait for a core spoils a time if it is long beside that time, and more than waking costs") {
  const auto [waited_us, turns, spoils] = GENERATE(table<int, int, bool>(
      {{0, 0, false}, {49, 0, false}, {51, 0, true}, {340, 10, false}, {360, 10, true}}));
  CAPTURE(waited_us, turns);
  const Scratch threads;
  for (const char* account : {"1/schedstat", "2/schedstat"}) threads.write(account, "9000000 7000000 40\n");
  CoreWatch watch(threads.path());
  watch.start();
  threads.write("2/schedstat", text("9900000 {} {}\n", 7'000'000 + 1000 * waited_us, 40 + turns));
  CHECK(watch.spoils(1000) == spoils);
  watch.start();
  CHECK_FALSE(watch.spoils(1000));
}

}  // namespace lb::test
