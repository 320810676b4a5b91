#include "runner/case_data.hpp"

#include <algorithm>

#include "runner/bytes.hpp"

namespace lb::runner {
namespace {

Layer without_one_shot(Layer layer) {
  if (layer.pass == Pass::one_shot) layer.pass = Pass::forward;
  return layer;
}

}  // namespace

const DeviceOperands& FillData::uploaded() {
  if (!uploaded_) uploaded_.emplace(*device_, inputs_);
  return *uploaded_;
}

reference::Verdict FillData::judge(const SharedOperands& outputs, const Numerics& numerics) {
  constexpr size_t kRemembered = 3;
  for (const Passed& earlier : passed_) {
    if (earlier.numerics == numerics && same_bits(*earlier.outputs, *outputs)) return earlier.verdict;
  }
  if (!answer_) {
    answer_ = reference::solve(*posed_, inputs_, fill_);
    weakness_ = reference::weakness(*answer_);
  }
  reference::Verdict verdict = reference::judge(*answer_, *outputs, numerics);
  if (!verdict.mismatch) {
    if (passed_.size() == kRemembered) passed_.pop_back();
    passed_.push_front({outputs, numerics, verdict});
  }
  return verdict;
}

CaseData::CaseData(Device& device, reference::Posed posed, uint64_t seed)
    : device_(&device), posed_(std::move(posed)), seed_(seed) {
  posed_.problem.layer = without_one_shot(posed_.problem.layer);
}

bool CaseData::serves(const Problem& problem) const {
  const Problem& own = posed_.problem;
  return own.layer == without_one_shot(problem.layer) && own.input == problem.input &&
         own.output == problem.output && own.points == problem.points;
}

FillData& CaseData::fill(reference::Fill fill, const Numerics& numerics) {
  const std::pair key(fill,
                      fill == reference::Fill::exact ? reference::fill_class(posed_.problem, numerics) : 0);
  if (!fills_.contains(key)) {
    fills_.try_emplace(key, *device_, posed_, fill, reference::make_fill(posed_, fill, numerics, seed_));
  }
  return fills_.at(key);
}

DeviceOperands& CaseData::outputs() {
  if (!outputs_) outputs_.emplace(*device_, outputs_of(posed_.problem));
  return *outputs_;
}

SharedOperands CaseData::download_outputs() {
  const auto idle = std::ranges::find_if(staging_, [](const auto& held) { return held.use_count() == 1; });
  const auto host = idle != staging_.end() ? *idle : staging_.emplace_back(std::make_shared<Operands>());
  outputs().download(*host);
  return host;
}

void CaseData::release_device_memory() {
  for (auto& [key, data] : fills_) data.release_device_memory();
  outputs_.reset();
}

}  // namespace lb::runner
