#pragma once

#include <vector>

#include "report/html/markup.hpp"
#include "report/html/palette.hpp"
#include "report/runs.hpp"

// Each gives nothing if the results hold nothing to draw.
namespace lb::report::html {

Html wins_by_variant(const std::vector<Contest>& contests);
Html network_times(const ResultFile& file);

Html heat_maps(const std::vector<Contest>& contests);
Html rooflines(const std::vector<Contest>& contests, const Environment& environment, const Palette& palette);
Html time_against_size(const ResultFile& file, const Palette& palette);
Html time_against_channels(const ResultFile& file, const Palette& palette);
Html errors_against_bounds(const ResultFile& file);
Html cloud_cards(const ResultFile& file);
Html before_against_after(const std::vector<TimeChange>& changes, const Palette& palette);

}  // namespace lb::report::html
