#include <algorithm>

#include "core/text.hpp"
#include "report/html/pictures.hpp"
#include "report/provenance.hpp"

namespace lb::report::html {
namespace {

constexpr double kCardWidth = 270;

// One path for each density, of the runs of pixels that have it.
Html view_from_above(const std::vector<std::string>& view) {
  constexpr double kViewHeight = 190;
  size_t width = 1;
  for (const std::string& line : view) width = std::max(width, line.size());
  const auto columns = static_cast<double>(width),
             lines = static_cast<double>(std::max<size_t>(view.size(), 1));
  const double scale = std::min(kCardWidth / columns, kViewHeight / lines);
  Html paths;
  for (char density = '1'; density <= '9'; ++density) {
    std::string runs;
    for (size_t y = 0; y < view.size(); ++y) {
      for (size_t x = view[y].find(density); x != std::string::npos;) {
        const size_t end = std::min(view[y].find_first_not_of(density, x), view[y].size());
        runs += text("M{} {}.5h{}", x, y, end - x);
        x = view[y].find(density, end);
      }
    }
    if (!runs.empty())
      paths += text("<path opacity=\"{:.1f}\" d=\"{}\"/>\n", 0.1 * (density - '0' + 1), runs);
  }
  return svg(kCardWidth, kViewHeight, "the cloud from above",
             text("<g class=\"view\" transform=\"translate({:.1f} {:.1f}) scale({:.3f})\">{}</g>",
                  (kCardWidth - scale * columns) / 2, (kViewHeight - scale * lines) / 2, scale, paths));
}

Html neighbour_bars(const CloudSummary& cloud) {
  constexpr double kTallest = 60, kPitch = kCardWidth / 28;
  const std::vector<int64_t>& bins = cloud.neighbour_histogram;
  if (bins.empty() || std::ranges::max(bins) <= 0) return "";
  const auto fullest = static_cast<double>(std::ranges::max(bins));
  Html shapes = svg_line(0, kTallest + 4, kCardWidth, kTallest + 4, "axis");
  double rows = 0, edges = 0;
  for (size_t bin = 1; bin < bins.size(); ++bin) {
    const auto count = static_cast<double>(std::max<int64_t>(bins[bin], 0)),
               neighbours = static_cast<double>(bin);
    const double x = (neighbours - 0.5) * kPitch, height = count / fullest * kTallest;
    rows += count;
    edges += count * neighbours;
    if (count > 0)
      shapes +=
          svg_bar(x, kTallest + 4 - height, kPitch - 1, height, 0, text("{} voxels have {}", count, bin));
    if (bin == 1 || bin % 9 == 0) shapes += svg_text(x + kPitch / 2, kTallest + 18, std::to_string(bin));
  }
  shapes += svg_text(kCardWidth / 2, kTallest + 34,
                     text("neighbours, {:.1f} on average", edges / std::max(rows, 1.0)));
  return svg(kCardWidth, kTallest + 40, "voxels by their number of neighbours", shapes);
}

}  // namespace

Html cloud_cards(const ResultFile& file) {
  Html cards;
  for (const auto& [name, cloud] : file.clouds) {
    cards += captioned(text("{}: {} voxels{}", cloud_title(file, name), cloud.rows,
                            cloud.batches > 1 ? text(" in {} items", cloud.batches) : ""),
                       view_from_above(cloud.top_view) + neighbour_bars(cloud));
  }
  return cards.empty() ? "" : "<div class=cards>" + cards + "</div>\n";
}

}  // namespace lb::report::html
