#include "harness/fill_data.hpp"

#include <algorithm>

namespace lb::harness {

const DeviceOperands& FillData::uploaded() {
  if (!uploaded_) uploaded_.emplace(*device_, inputs_);
  return *uploaded_;
}

const reference::Answer& FillData::answer() {
  if (!answer_) {
    answer_ = reference::solve(*posed_, inputs_, fill_);
    weakness_ = reference::weakness(*answer_);
  }
  return *answer_;
}

const std::optional<std::string>& FillData::weakness() {
  answer();
  return weakness_;
}

void FillData::release_device_memory() {
  uploaded_.reset();
  for (Standard& standard : standards_) standard.limits.reset();
}

FillData::Standard& FillData::standard_for(const Numerics& numerics) {
  const auto found = std::ranges::find(standards_, numerics, &Standard::numerics);
  return found != standards_.end() ? *found : standards_.emplace_back(Standard{numerics});
}

bool FillData::passes_in_place(const DeviceOperands& outputs, uint64_t digest, const Numerics& numerics) {
  Standard& standard = standard_for(numerics);
  if (standard.passed.contains(digest)) return true;
  // Limits cost more than one judgement, and often every launch of every variant has the same bits.
  if (standard.passed.empty() || posed_->problem.layer.op == Op::map) return false;
  if (!standard.limits) {
    const reference::Limits limits = reference::limits_of(answer(), numerics);
    standard.limits = Limits{{*device_, limits.lowest}, {*device_, limits.highest}};
  }
  const Limits& limits = *standard.limits;
  for (const auto& [spec, buffer] : outputs.entries()) {
    const Bracket bracket{buffer.data(), limits.lowest.at(spec.role).data(),
                          limits.highest.at(spec.role).data(), element_count(spec.shape), spec.element};
    if (!device_->is_within(bracket)) return false;
  }
  standard.passed[digest];
  return true;
}

reference::Verdict FillData::judge(const DeviceOperands& outputs, uint64_t digest, const Numerics& numerics) {
  auto& passed = standard_for(numerics).passed;
  if (const auto known = passed.find(digest); known != passed.end()) {
    if (const std::optional<ErrorSummary>& error = known->second) return {.error = *error};
  }
  outputs.download(downloaded_);
  reference::Verdict verdict = reference::judge(answer(), downloaded_, numerics);
  if (!verdict.mismatch) passed[digest] = verdict.error;
  return verdict;
}

}  // namespace lb::harness
