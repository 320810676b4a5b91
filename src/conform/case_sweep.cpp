#include "conform/case_sweep.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <nlohmann/json.hpp>
#include <system_error>
#include <tuple>

#include "conform/edges.hpp"
#include "core/limits.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"

namespace lb::conform {
namespace {

constexpr size_t kLongestEntryBytes = 400;
constexpr size_t kCasesPerSweep = limits::kSweepBytes / kLongestEntryBytes;

Json entry_json(const Case& one) {
  Json entry{{"cloud", one.cloud}};
  if (one.layer.support == Support::target) entry["target"] = one.target.value().cloud;
  entry.update(one.layer);
  entry.erase("channels_in");
  entry.erase("channels_out");
  entry["channels"] = text("{}->{}", one.layer.channels_in, one.layer.channels_out);
  return entry;
}

// The passes of one layer stay together, so that one_shot follows the forward pass whose reference it shares.
std::vector<const Case*> in_working_order(const std::vector<const Case*>& cases) {
  std::map<std::string, size_t> layer_ranks;
  std::map<std::tuple<int, std::string, size_t, std::string>, const Case*> ordered;
  for (const Case* one : cases) {
    const std::string layer = one->id.substr(0, one->id.rfind('/'));
    const size_t rank = layer_ranks.try_emplace(layer, layer_ranks.size()).first->second;
    ordered.try_emplace({cloud_rank(one->cloud), one->cloud, rank, one->id}, one);
  }
  std::vector<const Case*> list;
  list.reserve(ordered.size());
  for (const auto& [key, one] : ordered) list.push_back(one);
  return list;
}

// It has no name in any folder, so nothing is left behind however the program ends.
class UnnamedFile {
 public:
  explicit UnnamedFile(const std::string& bytes) : file_(std::tmpfile(), std::fclose) {
    if (!file_ || std::fputs(bytes.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot write a temporary file");
  }
  std::string path() const { return text("/proc/{}/fd/{}", getpid(), fileno(file_.get())); }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace

std::string sweep_text(std::span<const Case* const> cases) {
  Json clouds, entries;
  for (const Case* one : cases) {
    for (const std::string& name : {one->cloud, one->target.value_or(one->input).cloud}) {
      if (!clouds.contains(name)) clouds[name] = cloud_json(name);
    }
    entries.push_back(entry_json(*one));
  }
  return json_document({{"version", 1}, {"clouds", std::move(clouds)}, {"cases", std::move(entries)}});
}

void visit_cases(const WorkerSource& start_worker, const std::vector<const Case*>& wanted,
                 const std::function<void(worker::Worker&, const Case&)>& visit) {
  const std::vector<const Case*> cases = in_working_order(wanted);
  for (size_t first = 0; first < cases.size(); first += kCasesPerSweep) {
    const auto part = std::span(cases).subspan(first, std::min(kCasesPerSweep, cases.size() - first));
    const UnnamedFile sweep(sweep_text(part));
    const auto worker = start_worker(sweep.path());
    for (const Case* one : part) visit(*worker, *one);
  }
}

}  // namespace lb::conform
