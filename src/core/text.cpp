#include "core/text.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

namespace lb {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  const auto lower = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i <= to.size(); ++i) {
      const size_t replaced = diagonal + (lower(letter) == lower(to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string vformat_text(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) joined += separator;
    joined += parts[i];
  }
  return joined;
}

std::vector<int> separated_numbers(std::string typed, std::string_view separator, int low, int high) {
  std::vector<int> numbers;
  typed += separator;
  for (size_t start = 0; start < typed.size();) {
    const size_t end = typed.find(separator, start);
    const size_t first = typed.find_first_not_of(' ', start);
    int number = 0;
    const auto [stop, error] = std::from_chars(typed.data() + first, typed.data() + end, number);
    const bool is_whole = typed.find_first_not_of(' ', stop - typed.data()) == end;
    if (error != std::errc{} || !is_whole || number < low || number > high) return {};
    numbers.push_back(number);
    start = end + separator.size();
  }
  return numbers;
}

std::string lower_case(std::string_view word) {
  std::string lowered(word);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lowered;
}

bool glob_matches(const std::string& pattern, const std::string& candidate) {
  return pattern == candidate || fnmatch(pattern.c_str(), candidate.c_str(), 0) == 0;
}

std::optional<std::string> nearest_name(std::string_view word, const std::vector<std::string>& known) {
  constexpr size_t kLongestCompared = 200;
  word = word.substr(0, kLongestCompared);
  const auto distance = [&](std::string_view name) {
    const size_t edits = edit_distance(word, name);
    const bool shares_start = name.starts_with(word) || word.starts_with(name);
    return std::pair(shares_start ? std::min<size_t>(edits, 1) : edits, edits);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end()) return std::nullopt;
  return *nearest;
}

}  // namespace lb
