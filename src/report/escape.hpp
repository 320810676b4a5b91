#pragma once

#include <string>
#include <string_view>

// A user's text, written so that each format shows it as text. All take UTF-8.
namespace lb::report {

// For XML and HTML, in content or in a quoted attribute.
std::string xml_text(std::string_view raw);
// One line of GitHub's Markdown, in a table's cell or outside it.
std::string markdown_text(std::string_view raw);
// One field. What a spreadsheet would run as a formula gets an apostrophe before it.
std::string csv_text(std::string_view raw);

}  // namespace lb::report
