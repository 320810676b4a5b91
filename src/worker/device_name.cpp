#include "worker/device_name.hpp"

#include <algorithm>
#include <charconv>
#include <string_view>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::worker {
namespace {

constexpr std::string_view kCudaPrefix = "cuda:";

int parse_ordinal(std::string_view digits, const std::string& typed) {
  int ordinal = -1;
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, ordinal).ptr != end || ordinal < 0) {
    throw InputError(text("--device {}: expected auto, cpu, cuda:N, cuda:N,M or cuda:all", typed));
  }
  return ordinal;
}

}  // namespace

std::vector<std::string> split_device_list(const std::string& typed) {
  if (typed == "auto" || typed == "cpu" || typed == kAllGpus) return {typed};
  if (typed == "cuda") return {"cuda:0"};
  std::vector<std::string> names;
  for (size_t start = 0; start <= typed.size();) {
    const size_t end = std::min(typed.find(',', start), typed.size());
    std::string_view part = std::string_view(typed).substr(start, end - start);
    const bool prefixed = part.starts_with(kCudaPrefix);
    if (prefixed) part.remove_prefix(kCudaPrefix.size());
    const std::string name = text("cuda:{}", parse_ordinal(prefixed || start > 0 ? part : "", typed));
    if (std::ranges::count(names, name) > 0)
      throw InputError(text("--device {}: names {} twice", typed, name));
    names.push_back(name);
    start = end + 1;
  }
  return names;
}

const DeviceInfo& automatic_device(const DeviceSurvey& survey) {
  if (!survey.has_unusable_gpu) return survey.devices.front();
  throw InputError(
      text("--device auto: this machine's GPU cannot be used: {}. To run on the CPU, give --device cpu",
           survey.why_no_gpu));
}

OpenedDevice open_named_device(const std::string& name) {
  const std::vector<std::string> names = split_device_list(name);
  if (names.size() > 1 || name == kAllGpus) {
    throw InputError(text("--device {}: this command uses one device", name));
  }
  if (name == "cpu") return {open_device(DeviceKind::cpu)};

  const DeviceSurvey survey = survey_devices();
  const auto gpus = static_cast<int>(std::ranges::count(survey.devices, DeviceKind::cuda, &DeviceInfo::kind));
  if (name == "auto") {
    const DeviceInfo& chosen = automatic_device(survey);
    return {open_device(chosen.kind, chosen.ordinal), gpus, survey.why_no_gpu};
  }
  if (gpus == 0) throw InputError(text("--device {}: {}", name, survey.why_no_gpu));
  const int ordinal = parse_ordinal(names.front().substr(kCudaPrefix.size()), name);
  const int last = survey.devices[gpus - 1].ordinal;
  if (ordinal > last) throw InputError(text("--device {}: the last GPU here is cuda:{}", name, last));
  return {open_device(DeviceKind::cuda, ordinal), gpus};
}

}  // namespace lb::worker
