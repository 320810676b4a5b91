#pragma once

#include "history/history.hpp"

namespace lb::history {

constexpr int kHistoryVersion = 1;

std::string history_text(const History& history);
// Short enough for a comment on GitHub.
std::string history_markdown(const History& history);
// One offline page.
std::string history_html(const History& history);
std::string history_json(const History& history);

}  // namespace lb::history
