#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lb::report {

// With control characters written as \xNN, so that a user's text cannot steer the terminal.
std::string printable(std::string_view raw);

struct Column {
  std::string title;
  bool numeric = false;  // aligned to the right
};

// Aligned columns for a terminal. All text is made printable.
class TextTable {
 public:
  explicit TextTable(std::vector<Column> columns);

  // `remark` follows the row's last cell and widens no column. A row may have fewer cells than columns.
  void add_row(const std::vector<std::string>& cells, const std::string& remark = "");
  // A line across all columns, after an empty one.
  void add_heading(const std::string& heading);

  // A column whose cells are all empty is left out.
  std::string render() const;

 private:
  struct Row {
    std::vector<std::string> cells;
    std::string remark;
  };
  std::vector<Column> columns_;
  std::vector<Row> rows_;
};

}  // namespace lb::report
