#include "report/html/markup.hpp"

#include "core/text.hpp"
#include "report/escape.hpp"

namespace lb::report::html {

Html headings(const std::vector<Column>& columns) {
  Html head;
  for (const Column& column : columns) {
    head += text("<th{}><button>{}</button></th>", column.numeric ? " class=n" : "", xml_text(column.title));
  }
  return head;
}

Html headed_table(const Html& head, const Html& rows, const std::string& style) {
  return text(
      "<div class=\"sheet "
      "{}\"><div><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div></div>\n",
      style, head, rows);
}

Html table(const std::vector<Column>& columns, const Html& rows, const std::string& style) {
  return headed_table(headings(columns), rows, style);
}

Html table(const Sheet& sheet, const std::string& style) {
  Html rows;
  for (const std::vector<std::string>& row : sheet.rows) {
    rows += "<tr>";
    for (size_t i = 0; i < row.size(); ++i) {
      rows += (sheet.columns[i].numeric ? "<td class=n>" : "<td>") + xml_text(row[i]) + "</td>";
    }
    rows += "</tr>\n";
  }
  return rows.empty() ? "" : table(sheet.columns, rows, style);
}

Html paragraph(const std::string& sentence) { return "<p>" + xml_text(sentence) + "</p>\n"; }

Html captioned(const std::string& caption, const Html& chart) {
  return chart.empty() ? ""
                       : text("<figure><figcaption>{}</figcaption>{}</figure>\n", xml_text(caption), chart);
}

Html chooser(const std::vector<Panel>& panels) {
  Html all;
  for (const Panel& panel : panels) {
    all += text("<div class=panel><h3>{}</h3>\n{}</div>\n", xml_text(panel.title), panel.body);
  }
  return panels.size() > 1 ? "<div class=chooser>" + all + "</div>\n" : all;
}

std::string colour_class(size_t colour) { return colour < kColours ? text("c{}", colour) : "grey"; }

Html legend(const std::vector<std::string>& names, const std::vector<size_t>& colours) {
  Html items;
  for (size_t i = 0; i < names.size() && i <= kColours; ++i) {
    const bool stands_for_rest = i == kColours && names.size() > kColours + 1;
    items += text("<li class={}><span>{}</span></li>", colour_class(colours.empty() ? i : colours[i]),
                  stands_for_rest ? text("{} others", names.size() - kColours) : xml_text(names[i]));
  }
  return "<ul class=legend>" + items + "</ul>\n";
}

Html svg(double width, double height, const std::string& description, const Html& shapes) {
  return text(
      "<svg viewBox=\"0 0 {0:.0f} {1:.0f}\" width=\"{0:.0f}\" role=\"img\" aria-label=\"{2}\">\n{3}</svg>\n",
      width, height, xml_text(description), shapes);
}

Html svg_text(double x, double y, const std::string& words, const std::string& anchor) {
  return text(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, xml_text(words));
}

Html svg_line(double x1, double y1, double x2, double y2, const std::string& style) {
  return text(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2, y2);
}

Html svg_bar(double x, double y, double width, double height, size_t colour, const std::string& tip) {
  return text(
      "<rect class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" "
      "height=\"{:.1f}\"><title>{}</title></rect>\n",
      colour_class(colour), x, y, width, height, xml_text(tip));
}

Html svg_dot(double x, double y, size_t colour, const std::string& tip) {
  return text("<circle class=\"{}\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3.5\"><title>{}</title></circle>\n",
              colour_class(colour), x, y, xml_text(tip));
}

}  // namespace lb::report::html
