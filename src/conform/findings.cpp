#include "conform/findings.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "report/table.hpp"

namespace lb::conform {
namespace {

constexpr int kMostFailures = 5;

std::string verdict_of(const Standing& standing) {
  if (standing.conforms()) return "passed";
  return standing.failed > 0 ? "failed" : "accepted nothing";
}

std::string remark_on(const Standing& standing) {
  if (standing.is_given_up()) return "its other cases were not tried";
  return standing.weakly > 0 ? text("{} of the checks were weak", standing.weakly) : "";
}

std::string wrapped_list(const std::vector<std::string>& items) {
  constexpr size_t kColumns = 110;
  std::string lines, line = "   ";
  for (const std::string& item : items) {
    if (line.size() + item.size() + 2 > kColumns) lines += std::exchange(line, "   ") + '\n';
    line += text(" {}{}", item, &item == &items.back() ? "" : ",");
  }
  return lines + line + '\n';
}

}  // namespace

bool Standing::is_given_up() const { return has_hung || failed >= kMostFailures; }

void Findings::add_result(const Case& one, const Result& result, report::Progress& progress) {
  results.push_back(result);
  Standing& standing = standings[result.variant];
  standing.cases.insert(one.id);
  if (!result.config.empty()) standing.configs.insert(result.config);
  if (result.status == Status::passed) {
    ++standing.passed;
    standing.weakly += result.reason.empty() ? 0 : 1;
    return;
  }
  ++standing.failed;
  standing.has_hung |= result.status == Status::timeout;
  failed_cases.emplace(one.id, one);
  progress.say(text("{}: {}: {}", name_of(result.status), result.id, result.reason));
}

void Findings::add_declined(const std::string& variant, const std::string& reason, const std::string& what) {
  std::vector<std::string>& listed = standings[variant].declined[reason];
  if (std::ranges::count(listed, what) == 0) listed.push_back(what);
}

bool Findings::conforms() const {
  return !standings.empty() &&
         std::ranges::all_of(standings, [](const auto& entry) { return entry.second.conforms(); });
}

std::string findings_text(const Findings& findings) {
  std::string declined;
  report::TextTable table({{"variant"},
                           {"verdict"},
                           {"cases", true},
                           {"configurations", true},
                           {"checks passed", true},
                           {"failed", true}});
  for (const auto& [variant, standing] : findings.standings) {
    table.add_row({variant, verdict_of(standing), std::to_string(standing.cases.size()),
                   std::to_string(standing.configs.size()), std::to_string(standing.passed),
                   std::to_string(standing.failed)},
                  remark_on(standing));
    if (!standing.declined.empty()) declined += text("{} declined:\n", variant);
    for (const auto& [reason, items] : standing.declined)
      declined += text("  {}\n{}", report::printable(reason), wrapped_list(items));
    if (!standing.declined.empty()) declined += '\n';
  }
  return text("{}\n\n{}{}", findings.environment.device.name, declined, table.render());
}

}  // namespace lb::conform
