#include "report/html/palette.hpp"

#include <algorithm>
#include <map>

#include "report/html/markup.hpp"

namespace lb::report::html {

std::vector<std::string> variants_by_wins(const std::vector<Contest>& contests) {
  std::map<std::string, int> wins;
  for (const Contest& contest : contests) {
    for (const Result* result : contest.entrants) {
      if (result->status != Status::unsupported) wins[result->variant] += result == contest.winner ? 1 : 0;
    }
  }
  std::vector<std::string> variants;
  variants.reserve(wins.size());
  for (const auto& entry : wins) variants.push_back(entry.first);
  std::ranges::stable_sort(variants, std::greater(), [&](const std::string& name) { return wins[name]; });
  return variants;
}

std::vector<size_t> Palette::colours_of(const std::vector<std::string>& variants) const {
  std::vector<size_t> colours(variants.size(), kColours);
  for (size_t rank = 0; rank < ranked_.size(); ++rank) {
    const size_t place = std::ranges::find(variants, ranked_[rank]) - variants.begin();
    if (place >= std::min(variants.size(), kColours)) continue;
    size_t colour = rank % kColours;
    while (std::ranges::count(colours, colour) > 0) colour = (colour + 1) % kColours;
    colours[place] = colour;
  }
  return colours;
}

}  // namespace lb::report::html
