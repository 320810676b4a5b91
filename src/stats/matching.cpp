#include "stats/matching.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lb::stats {
namespace {

// Threads of a CPU and slices of a GPU share their device's name.
std::string device_text(const DeviceInfo& device) {
  return text("{} ({})", device.name, processors_text(device));
}

bool has_passed(const Result* result) { return result != nullptr && result->status == Status::passed; }

}  // namespace

std::string processors_text(const DeviceInfo& device) {
  return text("{} {}", device.processors, device.kind == DeviceKind::cpu ? "threads" : "multiprocessors");
}

bool have_same_contents(const std::vector<SourceFile>& first, const std::vector<SourceFile>& second) {
  return std::ranges::is_permutation(first, second, {}, &SourceFile::digest, &SourceFile::digest);
}

std::optional<std::string> conditions_differ(const Environment& first, const Environment& second) {
  if (device_text(first.device) != device_text(second.device)) {
    return text("another device: {} against {}", device_text(first.device), device_text(second.device));
  }
  if (first.timing != second.timing) {
    return text("another timing mode: {} against {}", name_of(first.timing), name_of(second.timing));
  }
  return std::nullopt;
}

std::vector<std::string> environment_notes(const Environment& base, const Environment& candidate) {
  std::vector<std::string> notes;
  const auto note = [&](const char* what, const std::string& before, const std::string& after) {
    if (before != after) notes.push_back(text("The {} changed from '{}' to '{}'.", what, before, after));
  };
  note("driver", base.device.driver, candidate.device.driver);
  note("toolkit", base.toolkit, candidate.toolkit);
  note("seed of the fills", std::to_string(base.seed), std::to_string(candidate.seed));
  return notes;
}

void require_same_input(const Result& first, const Result& second) {
  if (!has_passed(&first) || !has_passed(&second)) return;
  const auto refuse = [&](const std::string& difference) {
    throw InputError(text("cannot compare {}: it had another input: {}", first.id, difference));
  };
  if (first.layer != second.layer) refuse("the layers differ");
  if (first.rows_in != second.rows_in || first.rows_out != second.rows_out || first.edges != second.edges) {
    refuse(text("{} to {} rows with {} edges against {} to {} rows with {} edges", first.rows_in,
                first.rows_out, first.edges, second.rows_in, second.rows_out, second.edges));
  }
  if (first.input_digest != second.input_digest) refuse("the coordinates differ");
}

std::optional<Judgement> judge_statuses(const Result* base, const Result* candidate) {
  const Result& either = candidate != nullptr ? *candidate : *base;
  Judgement judgement{.id = either.id, .case_id = either.case_id, .variant = either.variant};
  if (base != nullptr) judgement.base_config = base->config;
  if (candidate != nullptr) judgement.new_config = candidate->config;
  if (base != nullptr) judgement.base_numerics = base->numerics;
  if (candidate != nullptr) judgement.new_numerics = candidate->numerics;

  if (candidate != nullptr && is_fault(candidate->status)) {
    judgement.verdict = Verdict::failed;
    judgement.note = status_text(*candidate);
  } else if (has_passed(base) && has_passed(candidate)) {
    require_same_input(*base, *candidate);
    judgement.verdict = Verdict::inconclusive;
  } else if (has_passed(base)) {
    judgement.verdict = Verdict::missing;
    judgement.note = candidate != nullptr ? "now " + status_text(*candidate) : "only in the base";
  } else if (has_passed(candidate)) {
    judgement.verdict = Verdict::unmatched;
    judgement.note = base != nullptr ? "the base was " + status_text(*base) : "not in the base";
  } else {
    return std::nullopt;
  }
  return judgement;
}

std::string status_text(const Result& result) {
  return name_of(result.status) + (result.reason.empty() ? "" : ": " + result.reason);
}

}  // namespace lb::stats
