#include "report/html/document.hpp"

#include "core/text.hpp"
#include "report/escape.hpp"
#include "report/html/assets.hpp"

namespace lb::report::html {

std::string document(const std::string& title, const Html& header, const std::vector<Section>& sections) {
  Html links, body;
  for (const Section& section : sections) {
    if (section.body.empty()) continue;
    links += text(R"(<a href="#{}">{}</a>)", section.id, section.title);
    body += text("<section id={}><h2>{}</h2>\n{}{}</section>\n", section.id, section.title,
                 section.explanation.empty() ? "" : paragraph(section.explanation), section.body);
  }
  return text(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>latticebench: {}</title>
<style>
{}</style>
<script>
{}</script>
</head>
<body>
<header><h1>latticebench</h1><div>{}</div></header>
<nav>{}</nav>
<main>
{}</main>
</body>
</html>
)",
              xml_text(title), kStyle, kScript, header, links, body);
}

}  // namespace lb::report::html
