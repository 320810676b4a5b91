#pragma once

#include <string>
#include <vector>

#include "report/sheets.hpp"

// The page's building blocks. An Html is markup; every other string is plain text, which they escape.
namespace lb::report::html {

using Html = std::string;

// `rows` are <tr> elements. The script sorts, filters and pages them. The style "brief" has no filter,
// and "wrapped" breaks long cells.
Html table(const std::vector<Column>& columns, const Html& rows, const std::string& style = "");
// Nothing for a sheet with no rows.
Html table(const Sheet& sheet, const std::string& style = "");
// For a head that holds more than titles: `head` is <th> elements, such as those of headings().
Html headed_table(const Html& head, const Html& rows, const std::string& style);
Html headings(const std::vector<Column>& columns);

Html paragraph(const std::string& sentence);
// Nothing for an empty chart.
Html captioned(const std::string& caption, const Html& chart);

struct Panel {
  std::string title;
  Html body;
};
// One panel at a time, chosen from a list; all of them where scripts do not run.
Html chooser(const std::vector<Panel>& panels);

// The style sheet has this many colours, and grey for any further series.
constexpr size_t kColours = 10;
std::string colour_class(size_t colour);
// Without `colours`, the names take them in order.
Html legend(const std::vector<std::string>& names, const std::vector<size_t>& colours = {});

Html svg(double width, double height, const std::string& description, const Html& shapes);
// `anchor` is start, middle or end.
Html svg_text(double x, double y, const std::string& words, const std::string& anchor = "middle");
Html svg_line(double x1, double y1, double x2, double y2, const std::string& style);
Html svg_bar(double x, double y, double width, double height, size_t colour, const std::string& tip);
Html svg_dot(double x, double y, size_t colour, const std::string& tip);

}  // namespace lb::report::html
