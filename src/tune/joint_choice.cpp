#include "tune/joint_choice.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>

namespace lb::tune {
namespace {

using Indices = std::vector<size_t>;

// Rounding must not pass for progress.
constexpr double kLeastGainUs = 1e-6;

// A choice, and how many layers hold each product.
class Assignment {
 public:
  Assignment(const Menu& menu, Choice choice)
      : menu_(&menu), choice_(std::move(choice)), holders_(menu.product_us.size()) {
    for (size_t layer = 0; layer < choice_.size(); ++layer) hold(products_of(layer), 1);
  }

  const Choice& choice() const { return choice_; }

  // The layers let go of their products and choose afresh, as if `prepaid` were built already.
  void regroup(const Indices& layers, const Indices& prepaid) {
    for (const size_t layer : layers) hold(products_of(layer), -1);
    hold(prepaid, 1);
    for (const size_t layer : layers) take_cheapest(layer);
    hold(prepaid, -1);
    descend(layers);
  }

  // Each layer that can takes its fastest option with exactly these products, whatever that costs.
  void adopt(const Indices& layers, const Indices& products) {
    for (const size_t layer : layers) {
      hold(products_of(layer), -1);
      const std::vector<Option>& options = menu_->layers[layer];
      for (size_t i = 0; i < options.size(); ++i) {
        const Option& held = options[choice_[layer]];
        if (options[i].products == products && (held.products != products || options[i].us < held.us)) {
          choice_[layer] = i;
        }
      }
      hold(products_of(layer), 1);
    }
  }

  void descend(const Indices& layers) {
    for (bool moved = true; moved;) {
      moved = false;
      for (const size_t layer : layers) {
        hold(products_of(layer), -1);
        moved |= take_cheapest(layer);
      }
    }
  }

  Indices held_by(const Indices& layers) const {
    Indices products;
    for (const size_t layer : layers)
      products.insert(products.end(), products_of(layer).begin(), products_of(layer).end());
    return products;
  }

 private:
  const Indices& products_of(size_t layer) const { return menu_->layers[layer][choice_[layer]].products; }

  void hold(const Indices& products, int change) {
    for (const size_t product : products) holders_[product] += change;
  }

  double price(const Option& option) const {
    double us = option.us;
    for (const size_t product : option.products)
      us += holders_[product] == 0 ? menu_->product_us[product] : 0;
    return us;
  }

  // For a layer that holds nothing. Says whether its option changed.
  bool take_cheapest(size_t layer) {
    const std::vector<Option>& options = menu_->layers[layer];
    const size_t before = choice_[layer];
    double least = price(options[before]);
    for (size_t i = 0; i < options.size(); ++i) {
      if (options[i].us < least && price(options[i]) < least - kLeastGainUs) {
        least = price(options[i]);
        choice_[layer] = i;
      }
    }
    hold(products_of(layer), 1);
    return choice_[layer] != before;
  }

  const Menu* menu_;
  Choice choice_;
  std::vector<int> holders_;
};

// Lists the choices that are one step away from a given one.
class Steps {
 public:
  // May replace the choice that the steps start from.
  using Visitor = std::function<void(const Choice& next)>;

  explicit Steps(const Menu& menu) : menu_(&menu) {
    std::vector<std::set<size_t>> users(menu.product_us.size());
    for (size_t layer = 0; layer < menu.layers.size(); ++layer) {
      for (const Option& option : menu.layers[layer]) {
        neighbours_.try_emplace(option.products);
        for (const size_t product : option.products) users[product].insert(layer);
      }
    }
    for (auto& [products, layers] : neighbours_) {
      std::set<size_t> all;
      for (const size_t product : products) all.insert(users[product].begin(), users[product].end());
      layers.assign(all.begin(), all.end());
    }
  }

  void of_groups(const Choice& from, const Visitor& visit) const {
    for (const auto& [products, layers] : neighbours_) {
      Indices with_held = Assignment(*menu_, from).held_by(layers);
      with_held.insert(with_held.end(), products.begin(), products.end());
      for (const Indices& prepaid : {products, with_held, Indices{}}) {
        Assignment next(*menu_, from);
        next.regroup(layers, prepaid);
        visit(next.choice());
      }
      Assignment next(*menu_, from);
      next.adopt(layers, products);
      visit(next.choice());
    }
  }

  void of_single_layers(const Choice& from, const Visitor& visit) const {
    for (size_t layer = 0; layer < from.size(); ++layer) {
      for (size_t option = 0; option < menu_->layers[layer].size(); ++option) {
        Choice next = from;
        next[layer] = option;
        visit(next);
      }
    }
  }

 private:
  const Menu* menu_;
  std::map<Indices, Indices> neighbours_;  // by an option's products: the layers that could use any of them
};

// What going from one choice to another costs, as a fraction of the time of the layers that move.
double relative_loss(const Menu& menu, const Choice& from, const Choice& to) {
  double moved_us = kLeastGainUs;
  for (size_t layer = 0; layer < from.size(); ++layer) {
    if (from[layer] != to[layer]) moved_us += menu.layers[layer][from[layer]].us;
  }
  return (total_us(menu, to) - total_us(menu, from)) / moved_us;
}

}  // namespace

double total_us(const Menu& menu, const Choice& choice) {
  double us = 0;
  std::vector<char> built(menu.product_us.size());
  for (size_t layer = 0; layer < choice.size(); ++layer) {
    const Option& option = menu.layers[layer][choice[layer]];
    us += option.us;
    for (const size_t product : option.products) {
      if (built[product] == 0) us += menu.product_us[product];
      built[product] = 1;
    }
  }
  return us;
}

Choice cheapest_choice(const Menu& menu) {
  Indices all(menu.layers.size());
  std::iota(all.begin(), all.end(), 0);
  const Steps steps(menu);
  Choice best(all.size());
  for (Choice before; before != best;) {
    Assignment settled(menu, best);
    settled.descend(all);
    before = best = settled.choice();
    steps.of_groups(best, [&](const Choice& next) {
      if (total_us(menu, next) < total_us(menu, best) - kLeastGainUs) best = next;
    });
  }
  return best;
}

Choice stable_choice(const Menu& menu, double tie) {
  const Choice cheapest = cheapest_choice(menu);
  const Steps steps(menu);
  Choice choice = cheapest;
  // Judged from the cheapest too, so that small losses cannot add up.
  const auto take_if_tied = [&](const Choice& next) {
    if (next < choice && relative_loss(menu, choice, next) <= tie &&
        relative_loss(menu, cheapest, next) <= tie) {
      choice = next;
    }
  };
  steps.of_groups(choice, take_if_tied);
  steps.of_single_layers(choice, take_if_tied);
  return choice;
}

std::vector<std::vector<size_t>> close_rivals(const Menu& menu, const Choice& choice, double margin,
                                              size_t most) {
  std::vector<std::map<size_t, double>> losses(choice.size());
  const auto note = [&](const Choice& next) {
    const double loss = relative_loss(menu, choice, next);
    if (loss > margin) return;
    for (size_t layer = 0; layer < next.size(); ++layer) {
      if (next[layer] == choice[layer]) continue;
      double& least = losses[layer].try_emplace(next[layer], loss).first->second;
      least = std::min(least, loss);
    }
  };
  const Steps steps(menu);
  steps.of_groups(choice, note);
  steps.of_single_layers(choice, note);

  std::vector<Indices> rivals(choice.size());
  for (size_t layer = 0; layer < choice.size(); ++layer) {
    Indices& options = rivals[layer];
    for (const auto& [option, loss] : losses[layer]) options.push_back(option);
    std::ranges::stable_sort(options, {}, [&](size_t option) { return losses[layer].at(option); });
    options.resize(std::min(options.size(), most - 1));
    options.push_back(choice[layer]);
    std::ranges::sort(options);
  }
  return rivals;
}

}  // namespace lb::tune
