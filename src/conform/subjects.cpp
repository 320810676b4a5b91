#include "conform/subjects.hpp"

#include <algorithm>

#include "conform/edges.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "worker/selection.hpp"

namespace lb::conform {
namespace {

worker::Greeting greeting_of(const WorkerSource& start_worker) {
  const Case any = usual_shape(Op::conv).make_case({Op::conv, Pass::forward, Dtype::fp32}).value();
  worker::Greeting greeting;
  visit_cases(start_worker, {&any},
              [&](worker::Worker& worker, const Case& /*one*/) { greeting = worker.greeting(); });
  return greeting;
}

}  // namespace

std::vector<Subject> choose_subjects(const VariantList& variants, const VariantList& built_in,
                                     const std::string& glob) {
  const std::vector<std::string> own_names = worker::variant_names(built_in);
  std::vector<Subject> subjects;
  for (const auto& variant : variants) {
    const VariantInfo& info = variant->info();
    const bool is_plugin = std::ranges::count(own_names, info.name) == 0;
    if (glob.empty() ? is_plugin : glob_matches(glob, info.name))
      subjects.push_back({info, is_plugin, is_plugin || glob == info.name});
  }
  if (subjects.empty()) {
    throw InputError(text("no variant matches \"{}\"; the nearest is \"{}\" (see `latticebench list`)", glob,
                          nearest_name(glob, worker::variant_names(variants)).value_or("")));
  }
  return subjects;
}

Lineup line_up(const std::vector<Subject>& subjects, const std::string& device,
               const WorkerSource& start_worker) {
  const bool is_auto = device == "auto";
  const worker::Greeting greeting = greeting_of(start_worker);
  const DeviceInfo& found = greeting.environment.device;
  Lineup lineup;
  std::vector<std::string> left_out;
  for (const Subject& subject : subjects) {
    if (subject.info.device == found.kind) {
      lineup.by_device[found.option()].push_back(subject);
    } else if (is_auto && subject.info.device == DeviceKind::cpu) {
      lineup.by_device["cpu"].push_back(subject);
    } else {
      left_out.push_back(subject.info.name);
      if (is_auto && subject.is_plugin) lineup.is_whole = false;
    }
  }
  if (lineup.by_device.empty()) lineup.is_whole = false;
  if (!left_out.empty()) {
    const std::string cause = is_auto ? text("there is no GPU ({})", greeting.why_no_gpu)
                                      : text("they are not for --device {}", device);
    lineup.notes.push_back(text("Not checked, since {}: {}", cause, join(left_out, " ")));
  }
  return lineup;
}

}  // namespace lb::conform
