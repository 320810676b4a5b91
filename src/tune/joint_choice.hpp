#pragma once

#include <cstddef>
#include <vector>

// Choosing a kernel for each layer when layers share map products, each of which is built once.
namespace lb::tune {

struct Option {
  double us = 0;                 // of all the layer's launches
  std::vector<size_t> products;  // distinct indices into Menu::product_us
};

struct Menu {
  std::vector<std::vector<Option>> layers;  // one option or more each, in the order that breaks ties
  std::vector<double> product_us;
};

// An index into each layer's options.
using Choice = std::vector<size_t>;

double total_us(const Menu& menu, const Choice& choice);

// The exact problem is as hard as facility location, so this is a local search. Its steps move all the layers
// around a product at once, which is how a sort that loses on each layer alone wins over several.
Choice cheapest_choice(const Menu& menu);

// The cheapest choice, moved to earlier options wherever that costs the moved layers at most the fraction
// `tie`.
Choice stable_choice(const Menu& menu, double tie);

// For each layer, in ascending order, at most `most` options: the chosen one, and the closest of those that
// one step reaches at an extra cost of at most the fraction `margin` of the moved layers.
std::vector<std::vector<size_t>> close_rivals(const Menu& menu, const Choice& choice, double margin,
                                              size_t most);

}  // namespace lb::tune
