#include "variants/variant.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lb {
namespace {

std::optional<std::string> unlisted(const VariantInfo& info, const Layer& layer) {
  const auto lacks = [](const auto& list, auto value) {
    return std::ranges::find(list, value) == list.end();
  };
  if (lacks(info.ops, layer.op)) return text("has no {} operator", name_of(layer.op));
  if (lacks(info.passes, layer.pass)) return text("has no {} pass", name_of(layer.pass));
  if (lacks(info.dtypes, layer.dtype)) return text("has no {} kernel", name_of(layer.dtype));
  return std::nullopt;
}

}  // namespace

bool Variant::covers(const Layer& layer) const { return !unlisted(info_, layer); }

std::optional<std::string> Variant::why_unsupported(const Problem& problem, const DeviceInfo& device) const {
  if (device.kind != info_.device) return text("needs a {} device", name_of(info_.device));
  if (auto reason = unlisted(info_, problem.layer)) return reason;
  return obstacle(problem, device);
}

}  // namespace lb
