#pragma once

#include <string>
#include <string_view>

#include "core/result.hpp"

namespace lb::test {

inline Result timed(const std::string& case_id, const std::string& variant, double median,
                    int64_t rows = 1000) {
  Result result{.id = case_id + "/" + variant, .case_id = case_id, .cloud = "street", .variant = variant};
  result.status = Status::passed;
  result.rows_in = result.rows_out = rows;
  result.time_us = Timing{median, 1, {median - 1, median, median + 1}};
  result.useful_flop = 1e6;
  result.least_bytes = 1e5;
  result.error = ErrorSummary{1e-3, 0.25};
  return result;
}

inline size_t count_of(const std::string& page, const std::string& part) {
  size_t count = 0;
  for (size_t at = page.find(part); at != std::string::npos; at = page.find(part, at + 1)) ++count;
  return count;
}

// fmt writes a NaN as "nan", which is also part of a word.
inline bool has_nan(const std::string& page) { return count_of(page, "nan") > count_of(page, "nance"); }

// The characters that give a document its structure.
inline std::string skeleton(std::string page, std::string_view marks) {
  std::erase_if(page, [&](char letter) { return marks.find(letter) == std::string_view::npos; });
  return page;
}

inline std::string without_backslash_pairs(const std::string& page) {
  std::string rest;
  for (size_t at = 0; at < page.size(); ++at) {
    if (page[at] == '\\') {
      ++at;
    } else {
      rest += page[at];
    }
  }
  return rest;
}

}  // namespace lb::test
