#include "report/markdown_pieces.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "report/escape.hpp"

namespace lb::report {
namespace {

constexpr size_t kLongestMarkdownItem = 1'000;

template <class LineAt>
std::string lines_within(std::string lines, size_t count, LineAt line_at, size_t most_bytes,
                         std::string_view elsewhere) {
  for (size_t i = 0; i < count; ++i) {
    const std::string line = line_at(i) + "\n";
    if (lines.size() + line.size() > most_bytes)
      return text("{}\nAnd {} more; {}.\n", lines, count - i, elsewhere);
    lines += line;
  }
  return lines;
}

}  // namespace

std::string markdown_within(std::string_view raw, size_t most_bytes) {
  for (size_t kept = std::min(raw.size(), most_bytes);; kept = kept * 3 / 4) {
    while (kept > 0 && kept < raw.size() && (raw[kept] & 0xC0) == 0x80) --kept;
    const std::string safe = markdown_text(raw.substr(0, kept));
    if (safe.size() <= most_bytes) return safe + (kept < raw.size() ? "…" : "");
  }
}

std::string markdown_table(const Sheet& sheet, size_t most_bytes, std::string_view elsewhere) {
  std::string head = "|", rule = "|";
  for (const Column& column : sheet.columns) {
    head += " " + markdown_within(column.title, kLongestMarkdownItem) + " |";
    rule += column.numeric ? "--:|" : "---|";
  }
  const auto row_at = [&](size_t row) {
    std::string line = "|";
    for (const std::string& cell : sheet.rows[row])
      line += " " + markdown_within(cell, kLongestMarkdownItem) + " |";
    return line;
  };
  return lines_within(head + "\n" + rule + "\n", sheet.rows.size(), row_at, most_bytes, elsewhere);
}

std::string markdown_list(const std::vector<std::string>& items, size_t most_bytes,
                          std::string_view elsewhere) {
  const auto item_at = [&](size_t item) { return "- " + markdown_within(items[item], kLongestMarkdownItem); };
  return lines_within("", items.size(), item_at, most_bytes, elsewhere);
}

}  // namespace lb::report
