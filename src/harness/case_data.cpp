#include "harness/case_data.hpp"

namespace lb::harness {
namespace {

Layer without_one_shot(Layer layer) {
  if (layer.pass == Pass::one_shot) layer.pass = Pass::forward;
  return layer;
}

}  // namespace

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

DeviceOperands& CaseData::inputs() {
  if (!inputs_) inputs_.emplace(*device_, inputs_of(posed_.problem));
  return *inputs_;
}

const Tape& CaseData::tape() {
  if (!tape_) {
    FillData& real = fill(reference::Fill::real, {});
    tape_.emplace(*device_, posed_.problem.layer, real.inputs(), real.uploaded());
  }
  return *tape_;
}

void CaseData::release_device_memory() {
  for (auto& [key, data] : fills_) data.release_device_memory();
  inputs_.reset();
  outputs_.reset();
  tape_.reset();
}

}  // namespace lb::harness
