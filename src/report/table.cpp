#include "report/table.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lb::report {
namespace {

size_t code_points(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view raw) {
  std::string safe;
  for (const char letter : raw) {
    const auto byte = static_cast<unsigned char>(letter);
    safe += byte < 0x20 || byte == 0x7F ? text("\\x{:02x}", byte) : std::string(1, letter);
  }
  return safe;
}

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {
  Row& titles = rows_.emplace_back();
  for (const Column& column : columns_) titles.cells.push_back(printable(column.title));
}

void TextTable::add_row(const std::vector<std::string>& cells, const std::string& remark) {
  Row& row = rows_.emplace_back(Row{{}, printable(remark)});
  for (const std::string& cell : cells) row.cells.push_back(printable(cell));
}

void TextTable::add_heading(const std::string& heading) { rows_.push_back({{}, "\n" + printable(heading)}); }

std::string TextTable::render() const {
  std::vector<size_t> widths(columns_.size());
  for (size_t row = 1; row < rows_.size(); ++row) {
    for (size_t i = 0; i < rows_[row].cells.size(); ++i) {
      const size_t width = code_points(rows_[row].cells[i]);
      if (width > 0) widths[i] = std::max({widths[i], width, code_points(rows_.front().cells[i])});
    }
  }
  std::string page;
  for (const Row& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - code_points(row.cells[i]), ' ');
      line += (columns_[i].numeric ? padding + row.cells[i] : row.cells[i] + padding) + "  ";
    }
    line += row.remark;
    line.erase(line.find_last_not_of(' ') + 1);
    page += line + '\n';
  }
  return page;
}

}  // namespace lb::report
