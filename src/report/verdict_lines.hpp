#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stats/comparison.hpp"

// What the verdicts in text, Markdown and HTML share. Nothing here is escaped yet.
namespace lb::report {

using Judgements = std::vector<const stats::Judgement*>;

struct VerdictListing {
  // A result's lines stand together. The worst verdict comes first, and within it the largest change.
  Judgements notable;
  Judgements plain;  // launches and replays first
};
VerdictListing list_verdict(const stats::Comparison& comparison);

// New over base: infinite for a cost that is new, and 0 for one that is gone. Nothing if it was not judged.
std::optional<double> ratio_of(const stats::Judgement& one);
// Whether it is a time that both sides have, with bounds on its ratio.
bool has_interval(const stats::Judgement& one);

struct VerdictCells {
  std::string verdict, base, candidate, change, interval, count, noise, detectable, remark;
};
VerdictCells cells_of(const stats::Judgement& one);
// What VerdictCells::count counts.
const char* count_title(const stats::Comparison& comparison);

// "regressed (1 regressed, 20 passed)"
std::string verdict_summary(const stats::Comparison& comparison);
std::string mean_sentence(const stats::Comparison& comparison);
std::string method_sentence(const stats::Comparison& comparison);

}  // namespace lb::report
