#include "run/identity.hpp"

#include "cloud/source_file.hpp"
#include "core/text.hpp"

namespace lb::run {
namespace {

// By content: a commit says nothing of uncommitted changes, and a path nothing of a rebuilt library.
std::string files_fingerprint(const std::vector<std::string>& paths) {
  std::vector<std::string> parts;
  for (const std::string& path : paths) {
    if (!path.empty()) parts.push_back(source_file(path).digest);
  }
  return parts.empty() ? "none" : join(parts, " ");
}

std::string kind_of_run(const harness::Effort& effort, TimingMode timing) {
  if (!effort.time) return effort.once ? "--once" : "--check-only";
  return text("{} timing{}", name_of(timing), effort.check ? "" : " with --brief");
}

}  // namespace

RunIdentity identity_of(const RunOptions& options, const worker::Greeting& greeting,
                        const std::string& input_digest) {
  const Environment& environment = greeting.environment;
  const Shard shard = options.shard.value_or(Shard{});
  // A refusal names the first difference, in the order of these keys.
  return {
      {"build", text("{} {}", environment.commit, files_fingerprint({own_binary()}))},
      {"device", environment.device.name},
      {"driver", environment.device.driver},
      {"kind of run", kind_of_run(options.effort, environment.timing)},
      {environment.device.kind == DeviceKind::cpu ? "number of threads" : "number of multiprocessors",
       std::to_string(environment.device.processors)},
      {"seed", std::to_string(environment.seed)},
      {"set of plug-ins", files_fingerprint(options.setup.extensions.plugins)},
      {"shard", text("{}/{}", shard.index, shard.count)},
      {"sweep or selection of cases", greeting.sweep_digest},
      {"tuning table", files_fingerprint({options.setup.tuning})},
      {"version of the clouds", input_digest},
  };
}

}  // namespace lb::run
