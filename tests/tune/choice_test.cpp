#include <algorithm>

#include "core/random.hpp"
#include "support/catch.hpp"
#include "tune/joint_choice.hpp"

using namespace lb;
using namespace lb::tune;

namespace {

double least_by_trying_all(const Menu& menu) {
  Choice choice(menu.layers.size());
  double least = total_us(menu, choice);
  for (size_t layer = 0; layer < choice.size();) {
    if (++choice[layer] == menu.layers[layer].size()) {
      choice[layer++] = 0;
    } else {
      layer = 0;
      least = std::min(least, total_us(menu, choice));
    }
  }
  return least;
}

// Like a real map: an index, two orderings of its rows, and two tile heights for each. And pair lists.
Menu random_menu(Random& random) {
  const std::vector<std::vector<size_t>> uses{{0, 1, 3}, {0, 1, 4}, {0, 2, 5}, {0, 2, 6}, {7}, {}};
  Menu menu{.layers = std::vector<std::vector<Option>>(4)};
  for (int i = 0; i < 8; ++i) menu.product_us.push_back(random.real(1, 25));
  for (std::vector<Option>& options : menu.layers) {
    for (const std::vector<size_t>& products : uses)
      options.push_back({random.real(10, 40) + (products.empty() ? 15 : 0), products});
  }
  return menu;
}

Menu sort_or_not(size_t layers) {
  return {std::vector<std::vector<Option>>(layers, {{17, {0}}, {10, {0, 1}}}), {5, 40}};
}

}  // namespace

TEST_CASE("a sort that loses on one layer wins over eight") {
  CHECK(cheapest_choice(sort_or_not(1)) == Choice{0});
  CHECK(cheapest_choice(sort_or_not(5)) == Choice(5, 0));
  CHECK(cheapest_choice(sort_or_not(8)) == Choice(8, 1));
  CHECK(total_us(sort_or_not(8), Choice(8, 1)) == 125);
}

TEST_CASE("the search comes close to trying every choice") {
  Random random(1);
  int exact = 0;
  for (int trial = 0; trial < 200; ++trial) {
    const Menu menu = random_menu(random);
    const double least = least_by_trying_all(menu), found = total_us(menu, cheapest_choice(menu));
    REQUIRE(found <= least * 1.03);
    REQUIRE(total_us(menu, stable_choice(menu, 0.02)) <= found * 1.02);
    exact += found <= least + 1e-9 ? 1 : 0;
  }
  CHECK(exact >= 195);
}

TEST_CASE("noise does not decide between equals") {
  Random random(2);
  const auto about = [&](double us) { return us * random.real(0.995, 1.005); };
  for (int trial = 0; trial < 50; ++trial) {
    Menu menu{.product_us = {about(30), about(30)}};
    for (int layer = 0; layer < 4; ++layer) {
      menu.layers.push_back(
          {{about(26), {0}}, {about(20), {0}}, {about(20), {0}}, {about(20), {1}}, {about(20), {1}}});
    }
    REQUIRE(stable_choice(menu, 0.02) == Choice(4, 1));
  }
}

TEST_CASE("rivals include those that are close only as a group") {
  using Rivals = std::vector<std::vector<size_t>>;
  CHECK(close_rivals(sort_or_not(6), Choice(6, 1), 0.08, 4) == Rivals(6, {0, 1}));
  CHECK(close_rivals(sort_or_not(8), Choice(8, 1), 0.08, 4) == Rivals(8, {1}));
  CHECK(close_rivals({{{{10.5}, {10.1}, {10}, {10.2}, {12}}}}, {2}, 0.08, 3) == Rivals{{1, 2, 3}});
}
