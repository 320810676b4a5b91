#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/number_type.hpp"

// Lines, words and numbers of the text formats and of binary formats' headers.
namespace lb::format {

using Words = std::vector<std::string_view>;

// Lines end in LF, CRLF or CR. A UTF-8 byte-order mark at the start is skipped.
class Lines {
 public:
  explicit Lines(std::string_view bytes);

  bool done() const { return rest_.empty(); }
  std::string_view next();
  // The words of the next line that has any; false at the end.
  bool next_words(Words& words);
  std::string_view rest() const { return rest_; }
  // No fewer than the lines left, and much quicker than reading them.
  int64_t most_left() const;

  // These throw InputError with the number of the line last read.
  [[noreturn]] void refuse(const std::string& cause) const;
  // For a line with too few values. If it is the last, the likelier cause is that the file was cut off.
  [[noreturn]] void refuse_short(const std::string& cause) const;
  int64_t count(std::string_view word) const;
  // Rounded to float if that is the declared type, as a binary file would hold it.
  double number(std::string_view word, NumberType declared = {NumberType::Kind::real, 8}) const;

 private:
  std::string_view rest_;
  int64_t number_ = 0;
  bool ends_in_lone_cr_ = false;
};

constexpr const char* kCutOffInLine = "the file is cut off inside this line";
constexpr const char* kNoLastLineEnd = "the last line has no line end, so the file may be cut off";

constexpr bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

void split_words(std::string_view line, Words& words);
std::string_view trimmed(std::string_view word);

std::optional<int64_t> parse_count(std::string_view word);
// The whole word as C writes numbers: a sign, a decimal point, an exponent, inf or nan.
std::optional<double> parse_real(std::string_view word);

// A short quoted piece of a file that is safe to print.
std::string excerpt(std::string_view bytes);

}  // namespace lb::format
