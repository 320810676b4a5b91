#include "cloud/format/scan.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {

Lines::Lines(std::string_view bytes) : rest_(bytes) {
  if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
}

std::string_view Lines::next() {
  size_t length = 0;
  while (length < rest_.size() && rest_[length] != '\n' && rest_[length] != '\r') ++length;
  const std::string_view line = rest_.substr(0, length);
  rest_.remove_prefix(length);
  // After a header with lone CRs, an LF is the binary body's first byte.
  const bool is_crlf = rest_.starts_with("\r\n") && !ends_in_lone_cr_;
  if (++number_ == 1) ends_in_lone_cr_ = rest_.starts_with('\r') && !is_crlf;
  if (!rest_.empty()) rest_.remove_prefix(is_crlf ? 2 : 1);
  return line;
}

bool Lines::next_words(Words& words) {
  words.clear();
  while (words.empty() && !done()) split_words(next(), words);
  return !words.empty();
}

int64_t Lines::most_left() const {
  int64_t lines = rest_.empty() || rest_.ends_with('\n') ? 0 : 1;
  for (const char end : {'\n', '\r'}) {
    for (size_t at = rest_.find(end); at != std::string_view::npos; at = rest_.find(end, at + 1)) {
      if (end == '\n' || rest_.substr(at, 2) != "\r\n") ++lines;
    }
  }
  return lines;
}

void Lines::refuse(const std::string& cause) const { throw InputError(text("line {}: {}", number_, cause)); }

void Lines::refuse_short(const std::string& cause) const { refuse(done() ? kCutOffInLine : cause); }

int64_t Lines::count(std::string_view word) const {
  const std::optional<int64_t> value = parse_count(word);
  if (!value) refuse(text("{} is not a count", excerpt(word)));
  return *value;
}

double Lines::number(std::string_view word, NumberType declared) const {
  std::optional<double> value = parse_real(word);
  if (!value) {
    // Programs that print in their user's locale write decimal commas.
    std::string with_point(word);
    std::replace(with_point.begin(), with_point.end(), ',', '.');
    value = parse_real(with_point);
  }
  if (!value) refuse(text("{} is not a number", excerpt(word)));
  return !declared.is_integer() && declared.bytes == 4 ? static_cast<float>(*value) : *value;
}

void split_words(std::string_view line, Words& words) {
  words.clear();
  for (size_t at = 0; at < line.size(); ++at) {
    const size_t start = at;
    while (at < line.size() && !is_blank(line[at])) ++at;
    if (at > start) words.push_back(line.substr(start, at - start));
  }
}

std::string_view trimmed(std::string_view word) {
  while (!word.empty() && is_blank(word.front())) word.remove_prefix(1);
  while (!word.empty() && is_blank(word.back())) word.remove_suffix(1);
  return word;
}

std::optional<int64_t> parse_count(std::string_view word) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size() || value < 0) return std::nullopt;
  return value;
}

std::optional<double> parse_real(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

std::string excerpt(std::string_view bytes) {
  constexpr size_t kLongest = 60;
  std::string shown;
  for (const char letter : bytes.substr(0, kLongest)) {
    const auto code = static_cast<unsigned char>(letter);
    shown += code >= ' ' && code <= '~' ? std::string(1, letter) : text("\\x{:02x}", code);
  }
  return text("\"{}{}\"", shown, bytes.size() > kLongest ? "..." : "");
}

}  // namespace lb::format
