#include "report/escape.hpp"

#include <cctype>

namespace lb::report {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

// XML cannot hold these at all, not even as references.
std::string without_controls(std::string_view raw) {
  std::string clean;
  while (!raw.empty()) {
    const bool is_control = static_cast<unsigned char>(raw[0]) < ' ' && !is_among(raw[0], "\t\n\r");
    const bool is_noncharacter = raw.starts_with("\xEF\xBF\xBE") || raw.starts_with("\xEF\xBF\xBF");
    clean += is_control || is_noncharacter ? "\uFFFD" : raw.substr(0, 1);
    raw.remove_prefix(is_noncharacter ? 3 : 1);
  }
  return clean;
}

bool is_markdown_syntax(std::string_view line, size_t at) {
  const auto is_word = [&](size_t place) {
    return place < line.size() && std::isalnum(static_cast<unsigned char>(line[place])) != 0;
  };
  const char letter = line[at];
  if (letter == '_') return !is_word(at - 1) || !is_word(at + 1);
  // Bare addresses become links.
  if (letter == ':') return line.substr(at).starts_with("://");
  if (letter == '.') return line.substr(0, at).ends_with("www");
  if (is_among(letter, "=+-")) return at == 0 && !is_word(1);
  return is_among(letter, "\\`*[]|~$#");
}

}  // namespace

std::string xml_text(std::string_view raw) {
  std::string safe;
  for (const char letter : without_controls(raw)) {
    constexpr std::string_view kReserved = "<>&\"'\t\n\r";
    constexpr const char* kReferences[] = {"&lt;",  "&gt;", "&amp;", "&quot;",
                                           "&#39;", "&#9;", "&#10;", "&#13;"};
    const size_t place = kReserved.find(letter);
    safe += place == std::string_view::npos ? std::string_view(&letter, 1) : kReferences[place];
  }
  return safe;
}

std::string markdown_text(std::string_view raw) {
  const std::string line = without_controls(raw);
  std::string safe;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (is_markdown_syntax(line, at)) safe += '\\';
    if (is_among(letter, "<>&")) {
      safe += xml_text({&letter, 1});
    } else {
      safe += is_among(letter, "\t\n\r") ? ' ' : letter;
    }
    // No backslash keeps GitHub from notifying @name or linking #12.
    if (is_among(letter, "@#")) safe += "<!---->";
  }
  return safe;
}

std::string csv_text(std::string_view raw) {
  const size_t first = raw.find_first_not_of(" \t\n\r");
  const bool is_formula = first != std::string_view::npos && is_among(raw[first], "=+-@");
  std::string field = is_formula ? "'" : "";
  for (const char letter : without_controls(raw)) field.append(letter == '"' ? 2 : 1, letter);
  // Some spreadsheets split at semicolons and tabs too.
  return field.find_first_of("\",;\t\n\r") == std::string::npos ? field : '"' + field + '"';
}

}  // namespace lb::report
