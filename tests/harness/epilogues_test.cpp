#include "support/desk.hpp"

namespace lb::test {
namespace {

Ended run_all_steps(Desk& desk, const std::string& options) {
  desk.write("sweep.json",
             ball_sweep(R"({"cloud": "ball", "channels": "4->6", "bias": true, "scale_shift": true,
      "residual": true, "activation": "relu"})"));
  return desk.type(Desk::tool(
      text("run sweep.json --device cpu --plugin '{}' -o r.json {}", plugin_path("epilogues"), options)));
}

}  // namespace

TEST_CASE("each mistake in the steps after the sums is wrong, and an undeclared step is unsupported") {
  const std::map<std::string, std::string> reasons{{"no_residual", "the residual is missing"},
                                                   {"late_residual", "the residual comes after the ReLU"},
                                                   {"no_shift", "the shift is missing"},
                                                   {"no_scale", "the scale is missing"},
                                                   {"early_scale", "the scale comes before the bias"},
                                                   {"scaled_residual", "exact fill"},
                                                   {"next_scale", "exact fill"},
                                                   {"first_residual", "exact fill"},
                                                   {"positive_scale", "exact fill"},
                                                   {"overwrites_residual", "residual: was changed"},
                                                   {"packs_residual", "exact fill"},
                                                   {"keeps_residual", "real fill"}};
  Desk desk;
  CHECK(run_all_steps(desk, "--max-failures 0").status == 3);
  const std::map<std::string, Result> results = desk.by_variant();
  for (const auto& [name, reason] : reasons) {
    INFO(name << ": " << results.at(name).reason);
    CHECK(results.at(name).status == Status::wrong);
    CHECK(contains(results.at(name).reason, reason));
  }
  for (const char* name : {"sound", "cpu_gather_gemm"}) {
    CHECK(results.at(name).status == Status::passed);
    CHECK((results.at(name).layer.scale_shift && results.at(name).layer.residual));
  }
  CHECK(results.at("undeclared_both").status == Status::unsupported);
  CHECK(results.at("undeclared_both").reason == "does not handle residual or scale_shift");
  CHECK(results.at("undeclared_residual").reason == "does not handle residual");
}

TEST_CASE("a saved failure has its scale, shift and residual, and fails again") {
  Desk desk;
  const Ended ended = run_all_steps(desk, "--variants late_residual");
  const Ended again = desk.type(line_after(ended.err, "replay: "));
  INFO(ended.err << again.out << again.err);
  CHECK(again.status == 3);
  CHECK(contains(again.out + again.err, "the residual comes after the ReLU"));
}

TEST_CASE("a plug-in of version 1 is never given a scale and shift, or a residual") {
  Desk desk;
  desk.write(
      "sweep.json",
      ball_sweep(
          R"({"cloud": "ball", "channels": 4, "scale_shift": [false, true], "residual": [false, true]})"));
  desk.succeeds(
      text("run sweep.json --device cpu --check-only --plugin '{}' -o r.json", plugin_path("released")));
  int declined = 0;
  for (const Result& result : desk.results()) {
    if (result.variant.starts_with("cpu_") || result.variant == kAutoName) continue;
    INFO(result.id);
    const bool is_plain = !result.layer.scale_shift && !result.layer.residual;
    CHECK(result.status == (is_plain ? Status::passed : Status::unsupported));
    declined += is_plain ? 0 : 1;
  }
  CHECK(declined == 6);
}

}  // namespace lb::test
