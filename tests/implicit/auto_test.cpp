#include <algorithm>

#include "support/catch.hpp"
#include "tune/auto_variant.hpp"

namespace lb {
namespace {

// The variant that `auto` picks on a Hopper GPU, without a table.
std::string picked_for(const Layer& layer) {
  VariantList variants = builtin_variants();
  tune::add_auto_variants(variants, variants.size(), "");
  const auto rule = std::ranges::find_if(variants, [](const auto& variant) {
    return variant->info().name == "auto" && variant->info().device == DeviceKind::cuda;
  });
  REQUIRE(rule != variants.end());
  const auto rows = make_rows({});
  const std::string config =
      (*rule)->configs({layer, rows, rows}, {.kind = DeviceKind::cuda, .compute_capability = 90}).front();
  return config.substr(0, config.find('-'));
}

}  // namespace

TEST_CASE("auto scatters a pool's gradient only where each row gets exactly one edge") {
  Layer layer{.channels_in = 64,
              .channels_out = 64,
              .dtype = Dtype::fp16,
              .window = {{2, 2, 2}, {2, 2, 2}, {0, 0, 0}},
              .pass = Pass::dgrad,
              .op = GENERATE(Op::max_pool, Op::avg_pool, Op::sum_pool),
              .support = Support::cover};
  CHECK(picked_for(layer) == "pool_scatter");
  layer.pass = Pass::forward;
  CHECK(picked_for(layer) == "pool_gather");
  layer.pass = Pass::dgrad;
  layer.window.kernel = {3, 3, 3};
  CHECK(picked_for(layer) == "pool_gather");
}

}  // namespace lb
