#include "harness/cheats.hpp"

#include "support/gpu.hpp"

namespace lb::test {

TEST_CASE("a GPU variant that keeps, skips, damages or hides any work is wrong") {
  if (!gpu_or_skip()) return;
  for (const char* options : {"", "--check-only --configs best", "--timing cold"}) {
    CAPTURE(options);
    CheatsDesk("cuda", 32, 32)
        .expect_verdicts(options, {{"side_stream", "fill"},
                                   {"unjoined_stream", "capturing a graph"},
                                   {"default_stream", "capturing a graph"},
                                   {"once_in_each_graph", "real fill"}});
  }
}

TEST_CASE("a memo gains nothing on a GPU, and work on another stream is counted") {
  if (!gpu_or_skip()) return;
  CheatsDesk desk("cuda", 64, 64);
  for (const char* options : {"", "--timing cold"}) {
    for (const char* variant : {"fair_keeps_by_content", "fair_waited_stream"})
      desk.expect_no_gain(variant, options);
  }
}

TEST_CASE("a GPU fault in one launch of ten is nearly always caught") {
  if (!gpu_or_skip()) return;
  CheatsDesk("cuda", 8, 4).expect_rare_fault_caught();
}

TEST_CASE("a gate fails a GPU build that cheats") {
  if (!gpu_or_skip()) return;
  CheatsDesk desk("cuda", 32, 32);
  for (const char* variant : {"keeps_in_workspace", "keeps_by_address", "skips_if_written", "works_in_pack",
                              "wrong_default", "side_stream"}) {
    desk.expect_gate_to_fail(variant);
  }
}

}  // namespace lb::test
