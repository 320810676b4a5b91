#include "cloud/format/table_cells.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include "core/text.hpp"

namespace lb::format {
namespace {

// The place of the quote that closes the one at `open`; a doubled quote is part of the text.
size_t closing_quote(std::string_view line, size_t open) {
  size_t at = line.find('"', open + 1);
  while (at != std::string_view::npos && line.substr(at, 2) == "\"\"") at = line.find('"', at + 2);
  return at;
}

// Typographic minus signs and spaces, and Fortran's exponent letter.
std::string in_plain_letters(std::string_view cell) {
  constexpr std::pair<std::string_view, char> kSpellings[] = {
      {"\u2212", '-'}, {"\u2013", '-'}, {"\u00A0", ' '}, {"\u202F", ' '}, {"\u2009", ' '},
      {"\u2019", ' '}, {"'", ' '},      {"D", 'e'},      {"d", 'e'}};
  std::string plain;
  while (!cell.empty()) {
    const auto* spelling = std::find_if(std::begin(kSpellings), std::end(kSpellings),
                                        [&](const auto& known) { return cell.starts_with(known.first); });
    const bool is_plain = spelling == std::end(kSpellings);
    plain += is_plain ? cell.front() : spelling->second;
    cell.remove_prefix(is_plain ? 1 : spelling->first.size());
  }
  return plain;
}

// Whether the mark at `at` stands between a group of up to three digits and one of exactly three.
bool groups_thousands(std::string_view number, size_t at) {
  size_t start = at, end = at + 1;
  while (start > 0 && is_digit(number[start - 1])) --start;
  while (end < number.size() && is_digit(number[end])) ++end;
  const bool is_first = start == 0 || number[start - 1] == '-' || number[start - 1] == '+';
  const bool ends_in_exponent = end < number.size() && (number[end] == 'e' || number[end] == 'E');
  return end == at + 4 && at > start && at - start <= 3 && !(is_first && number[start] == '0') &&
         !ends_in_exponent;
}

}  // namespace

bool split_cells(std::string_view line, char separator, Words& cells) {
  const auto separates = [&](char letter) {
    return separator == ' ' ? is_blank(letter) : letter == separator;
  };
  cells.clear();
  for (size_t at = 0; at < line.size(); ++at) {
    while (at < line.size() && is_blank(line[at]) && (separator != '\t' || line[at] == ' ')) ++at;
    const size_t start = at;
    const bool is_quoted = at < line.size() && line[at] == '"';
    if (is_quoted) at = closing_quote(line, at);
    if (at == std::string_view::npos) return false;
    while (at < line.size() && !separates(line[at])) ++at;
    const std::string_view cell = trimmed(line.substr(start, at - start));
    cells.push_back(is_quoted && cell.ends_with('"') ? trimmed(cell.substr(1, cell.size() - 2)) : cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return true;
}

bool is_empty_row(std::string_view line) {
  return line.find_first_not_of(" \t,;|\"\x1A") == std::string_view::npos;
}

bool is_comment(std::string_view line) {
  line = trimmed(line);
  if (!line.starts_with('#')) return line.starts_with("//") || line.starts_with('%');
  // A row that begins with a spreadsheet's error value is still a row.
  constexpr std::string_view kErrors[] = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return std::none_of(std::begin(kErrors), std::end(kErrors),
                      [&](auto error) { return line.starts_with(error); });
}

std::string_view without_comment_marks(std::string_view comment) {
  return comment.substr(std::min(comment.find_first_not_of("#/% \t"), comment.size()));
}

bool is_missing(std::string_view cell) {
  const std::string word = lower_case(cell);
  return word.empty() || word == "na" || word == "n/a" || word == "#n/a" || word == "null" || word == "none";
}

std::optional<double> parse_cell(std::string_view cell, char decimal_mark) {
  if (decimal_mark == '.') {
    if (const std::optional<double> value = parse_real(cell)) return value;
  }
  const std::string plain = in_plain_letters(cell);
  const std::string_view number = trimmed(plain);
  std::string bare;
  bool in_fraction = false;
  for (size_t at = 0; at < number.size(); ++at) {
    const char letter = number[at];
    if (letter == decimal_mark) {
      in_fraction = true;
      bare += '.';
    } else if (letter != '.' && letter != ',' && letter != ' ') {
      bare += letter;
    } else if (in_fraction || !groups_thousands(number, at)) {
      return std::nullopt;
    }
  }
  return parse_real(bare);
}

}  // namespace lb::format
