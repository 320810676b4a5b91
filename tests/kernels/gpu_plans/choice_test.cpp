#include <latticebench/tuning.hpp>
#include <set>

#include "core/random.hpp"
#include "core/result_json.hpp"
#include "support/catch.hpp"
#include "tune/table.hpp"

namespace lb::test {
namespace {

using latticebench::Hardware;
using latticebench::Sites;

constexpr Hardware kHopper{DeviceKind::cuda, 0, 90, 90, 132, size_t{50} << 20, size_t{227} * 1024};
constexpr Hardware kTuring{DeviceKind::cuda, 0, 75, 75, 40, size_t{4} << 20, size_t{64} * 1024};

Sites same_rows(int rows, double density = latticebench::kUnknown) {
  return {{nullptr, rows}, {nullptr, rows}, density};
}

std::string after_dash(const std::string& config) { return config.substr(config.find('-') + 1); }

}  // namespace

TEST_CASE("a pointwise layer builds no map, whatever is said of its density") {
  const Layer layer{GENERATE(32, 256), 128, Dtype::fp16, {{1, 1, 1}}, GENERATE(Pass::forward, Pass::dgrad)};
  const Sites sites = same_rows(GENERATE(500, 100'000), GENERATE(double{latticebench::kUnknown}, 7.0));
  CHECK(choose_by_rule(layer, sites, kHopper).variant == "pointwise");
}

TEST_CASE("the built-in rule gives the layers of one level one schedule") {
  const int rows = GENERATE(6'000, 30'000, 100'000);
  std::set<std::string> schedules;
  for (const auto& [in, out] : {std::pair(128, 128), {192, 128}, {256, 128}, {128, 256}}) {
    const std::string config = choose_by_rule({in, out}, same_rows(rows, 8), kHopper).config;
    schedules.insert(config.substr(0, config.find('x')) + after_dash(config));
  }
  CHECK(schedules.size() == 1);
}

TEST_CASE("every convolution has a choice, names are distinct, and wgmma is offered only where it runs") {
  const Hardware gpu = GENERATE(kHopper, kTuring);
  Random random(11);
  const auto draw = [&](int least, int most) { return static_cast<int>(random.integer(least, most)); };
  for (int trial = 0; trial < 200; ++trial) {
    const Layer layer{draw(1, 600),
                      draw(1, 600),
                      static_cast<Dtype>(draw(0, 3)),
                      {{draw(0, 2) * 2 + 1, 3, 1}},
                      static_cast<Pass>(draw(0, 3))};
    const Sites sites = same_rows(draw(0, 1 << draw(0, 22)), draw(1, 9));
    REQUIRE(!choose_by_rule(layer, sites, gpu).variant.empty());
    bool has_wgmma = false;
    for (const latticebench::VariantInfo& variant : latticebench::variants()) {
      const std::vector<std::string> names = configs(variant.name, layer, sites, gpu);
      REQUIRE(std::set(names.begin(), names.end()).size() == names.size());
      REQUIRE(names.empty() == why_unsupported(variant.name, layer, sites, gpu).has_value());
      for (const std::string& name : names) has_wgmma |= name.starts_with("wgmma");
    }
    const bool suits_wgmma = layer.dtype != Dtype::tf32 || layer.pass != Pass::wgrad;
    REQUIRE(has_wgmma == (gpu.code_architecture == 90 && suits_wgmma));
  }
}

TEST_CASE("the rule's weight gradient suits the layer, and what it cannot run goes to the direct kernel") {
  const auto wgrad = [](Layer layer, const Hardware& gpu = kHopper) {
    layer.pass = Pass::wgrad;
    return choose_by_rule(layer, same_rows(100'000), gpu);
  };
  CHECK(wgrad({64, 64}).config.starts_with("wgmma-64x64-"));
  CHECK(wgrad({96, 96}).config.starts_with("wgmma-128x128-"));
  CHECK(wgrad({256, 128}).config.starts_with("wgmma-256x128-"));
  CHECK(wgrad({96, 96, Dtype::fp32}).config.starts_with("wgmma-128x96-"));
  CHECK(wgrad({.channels_in = 64, .channels_out = 64, .groups = 2}).variant == "direct");
  CHECK(wgrad({.channels_in = 64, .channels_out = 64, .groups = 64}).variant == "depthwise");
  CHECK(wgrad({64, 64, Dtype::bf16}, kTuring).variant == "direct");
}

TEST_CASE("the rule scatters a pool's gradient only where each row gets exactly one edge") {
  Layer layer{.channels_in = 64,
              .channels_out = 64,
              .window = {{2, 2, 2}, {2, 2, 2}},
              .pass = Pass::dgrad,
              .op = GENERATE(Op::max_pool, Op::avg_pool, Op::sum_pool),
              .support = Support::cover};
  const auto picked = [&] { return choose_by_rule(layer, same_rows(100), kHopper).variant; };
  CHECK(picked() == "pool_scatter");
  layer.pass = Pass::forward;
  CHECK(picked() == "pool_gather");
  layer.pass = Pass::dgrad;
  layer.window.kernel = {3, 3, 3};
  CHECK(picked() == "pool_gather");
}

TEST_CASE("the rule builds edge tiles only where the launches repay them") {
  Layer layer = GENERATE(Layer{.channels_in = 64, .channels_out = 64, .op = Op::avg_pool},
                         Layer{.channels_in = 64, .channels_out = 64, .groups = 64});
  const auto tiles = [&](Sites sites, int launches = latticebench::kUnknown, const Hardware& gpu = kHopper) {
    sites.launches = launches;
    return choose_by_rule(layer, sites, gpu).config.starts_with("tile");
  };
  const Sites surface = same_rows(1'000'000, 13);
  CHECK(tiles(surface));
  CHECK(!tiles(surface, 1));
  CHECK(!tiles(surface, 100, kTuring));
  CHECK(!tiles(same_rows(1'000, 13), 100));
  CHECK(!tiles(same_rows(1'000'000, 3), 100));
  layer.pass = Pass::one_shot;
  CHECK(!tiles(surface));
}

TEST_CASE("the library has every winner of the stored table") {
  const std::filesystem::path folder = LB_STORED_RESULTS;
  std::map<std::string, Result> cases;
  for (const char* network : {"minkunet.json", "second.json", "centerpoint.json", "ptv3.json"}) {
    for (const Result& result : read_result_file(folder / network).results) cases[result.case_id] = result;
  }
  const tune::Table table = tune::read_table(folder / "tuning.json");
  REQUIRE(table.entries.size() > 100);
  CHECK(tune::lost_kernel_warnings(table, "").empty());
  for (const tune::TableEntry& entry : table.entries) {
    // Whether cuBLAS can be loaded depends on the machine.
    if (entry.variant.starts_with("gather_gemm_scatter")) continue;
    const Result& result = cases.at(entry.case_id);
    const Sites sites{{nullptr, static_cast<int>(result.rows_in)},
                      {nullptr, static_cast<int>(result.rows_out)}};
    CAPTURE(entry.case_id, entry.variant, entry.config);
    CHECK(std::ranges::count(configs(entry.variant, entry.key.layer, sites, kHopper), entry.config) == 1);
  }
}

}  // namespace lb::test
