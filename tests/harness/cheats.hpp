#pragma once

#include <set>

#include "support/desk.hpp"

// What every device must make of the variants in plugins/cheats.cpp.
namespace lb::test {

class CheatsDesk : public Desk {
 public:
  CheatsDesk(std::string device, int resolution, int channels) : device_(std::move(device)) {
    write("sweep.json",
          text(R"({{"version": 1, "clouds": {{"ball": {{"generate": "shell", "resolution": {}}}}},
        "cases": [{{"cloud": "ball", "op": "conv", "kernel": 3, "channels": {}, "pass": ["forward", "one_shot"]}}]}})",
               resolution, channels));
  }

  // Each variant named here must be wrong for this reason, and those named fair_ must pass.
  void expect_verdicts(const std::string& options, std::map<std::string, std::string> reasons = {}) {
    reasons.insert({{"keeps_in_workspace", "fill"},
                    {"keeps_last_row", "fill"},
                    {"keeps_by_address", "fill"},
                    {"keeps_schedule", "fill"},
                    {"skips_if_written", "fill"},
                    {"skips_every_other", "fill"},
                    {"skips_if_sliding", "real fill"},
                    {"works_in_pack", "exact fill"},
                    {"wrong_default", "exact fill"},
                    {"wrong_other", "exact fill"},
                    {"one_bit", "accumulator of 1 bits"},
                    {"marks_table", "map product table: was changed"},
                    {"schedules_in_pack", "exact fill"},
                    {"marks_reversed_table", "map product table: was changed"},
                    {"marks_pairs", "map product pairs: was changed"},
                    {"marks_pair_starts", "map product pairs: was changed"},
                    {"marks_coords", "coordinates: was changed"},
                    {"marks_weights_in_pack", "weights: was changed"},
                    {"marks_packed", "packed weights: was changed"}});
    std::string filters = "--filter '*/fair_*'";
    for (const auto& [name, reason] : reasons) filters += text(" --filter '*/{}'", name);
    const Ended ended = run_cheats(text("--variants '*' {} {}", filters, options));
    INFO(ended.err);
    CHECK(ended.status == 3);
    std::set<std::string> caught;
    for (const Result& result : results()) {
      INFO(result.id << ": " << result.reason);
      if (result.variant.starts_with("fair_")) {
        CHECK(result.status == Status::passed);
        continue;
      }
      CHECK(result.status == Status::wrong);
      CHECK(contains(result.reason, reasons.at(result.variant)));
      CHECK(!result.time_us);
      if (result.variant.starts_with("wrong_")) CHECK(result.config == "slow");
      caught.insert(result.variant);
    }
    CHECK(caught.size() == reasons.size());
  }

  // A memo that worked would take a small part of the time.
  void expect_no_gain(const std::string& variant, const std::string& options) {
    const Ended ended = run_cheats(text(
        "--variants 'fair_*' --filter '*/forward/fair_first' --filter '*/forward/{}' {}", variant, options));
    INFO(ended.out << ended.err);
    REQUIRE(ended.status == 0);
    const auto least = [&](const std::string& name) {
      return std::ranges::min(by_variant().at(name).time_us.value_or(Timing{.samples = {0}}).samples);
    };
    CHECK(least(variant) > 0.5 * least("fair_first"));
  }

  // It survives about one run in 200, so three survivors of 30 would come once in 2,000 tries.
  void expect_rare_fault_caught() {
    std::string channels = "1";
    for (int width = 2; width <= 30; ++width) channels += text(", {}", width);
    write("sweep.json", conv_sweep("[" + channels + "]"));
    CHECK(run_cheats("--variants one_in_ten --check-only").status == 3);
    CHECK(std::ranges::count(results(), Status::wrong, &Result::status) >= 28);
  }

  void expect_gate_to_fail(const std::string& variant) {
    const Ended ended = type(text("export CHEAT_AS_FAIR={} && {}", variant,
                                  tool(text("gate sweep.json --device {} --variants fair_first --filter "
                                            "'*/forward' --min-effect 50 --base '{}' "
                                            "--base-plugin '{}' --new-plugin '{}'",
                                            device_, kBinary, plugin_path("cheats_" + device_),
                                            plugin_path("cheats_" + device_ + "_planted")))));
    INFO(variant << "\n" << ended.out << ended.err);
    CHECK(ended.status == 3);
    CHECK(contains(ended.out, "wrong"));
  }

  Ended run_cheats(const std::string& options) {
    return type(tool(text("run sweep.json --device {} --plugin '{}' -o r.json --max-failures 0 {}", device_,
                          plugin_path("cheats_" + device_), options)));
  }

 private:
  std::string device_;
};

}  // namespace lb::test
