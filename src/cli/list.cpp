#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/run_options.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "report/table.hpp"

namespace lb::cli {
namespace {

struct ListOptions {
  bool json = false;
  Extensions extensions;
};

template <class Enum>
std::vector<std::string> names_in(const std::vector<Enum>& values) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const Enum value : values) names.push_back(name_of(value));
  return names;
}

std::string listing_json(const VariantList& variants, const DeviceSurvey& survey) {
  Json listing;
  listing["version"] = 1;
  listing["devices"] = survey.devices;
  if (!survey.why_no_gpu.empty()) listing["why_no_gpu"] = survey.why_no_gpu;
  if (survey.has_unusable_gpu) listing["has_unusable_gpu"] = true;
  for (const auto& variant : variants) {
    const VariantInfo& info = variant->info();
    Json& entry = listing["variants"].emplace_back();
    entry["name"] = info.name;
    entry["device"] = name_of(info.device);
    entry["summary"] = info.summary;
    entry["ops"] = names_in(info.ops);
    entry["passes"] = names_in(info.passes);
    entry["dtypes"] = names_in(info.dtypes);
  }
  return json_document(listing);
}

std::string variants_text(const VariantList& variants) {
  std::string page;
  for (const auto& variant : variants) {
    const VariantInfo& info = variant->info();
    page += text("{} ({}): {}\n    {} | {} | {}\n", info.name, name_of(info.device),
                 report::printable(info.summary), join(names_in(info.ops), " "),
                 join(names_in(info.passes), " "), join(names_in(info.dtypes), " "));
  }
  return page;
}

std::string devices_text(const DeviceSurvey& survey) {
  report::TextTable table(
      {{"device"}, {"name"}, {"architecture"}, {"processors", true}, {"GiB", true}, {"driver"}});
  for (const DeviceInfo& device : survey.devices) {
    const bool is_gpu = device.kind == DeviceKind::cuda;
    table.add_row({device.option(), device.name, is_gpu ? text("sm_{}", device.compute_capability) : "",
                   std::to_string(device.processors),
                   text("{:.1f}", static_cast<double>(device.memory_bytes) / (1 << 30)), device.driver});
  }
  if (survey.why_no_gpu.empty()) return table.render();
  return text("{}No {}GPU: {}\n", table.render(), survey.has_unusable_gpu ? "usable " : "",
              survey.why_no_gpu);
}

}  // namespace

void add_list_command(CommandLine& line) {
  const auto options = std::make_shared<ListOptions>();
  Command command = line.add("list", "Show the variants, what each supports, and the devices found");
  command.flag("--json", options->json, "Print JSON");
  add_plugin_option(command, options->extensions);
  add_peer_option(command, options->extensions);
  command.examples({"latticebench list", "latticebench list --plugin ./libmine.so --json"});
  command.runs([options] {
    const VariantList variants = load_variants(options->extensions);
    const DeviceSurvey survey = survey_devices();
    std::cout << (options->json ? listing_json(variants, survey)
                                : variants_text(variants) + "\n" + devices_text(survey));
    return ExitStatus::fine;
  });
}

}  // namespace lb::cli
