#include "run/batches.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <new>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace lb::run {
namespace {

// The id of the forward case that a one_shot case shares its reference with; any other case's own.
std::string twin_key(const Case& one) {
  std::string key = one.id;
  const std::string pass = "/" + name_of(Pass::one_shot);
  const size_t found = key.rfind(pass);
  if (one.layer.pass == Pass::one_shot && found != std::string::npos) {
    key.replace(found, pass.size(), "/" + name_of(Pass::forward));
  }
  return key;
}

// Numbers keys in the order in which they are first seen.
size_t rank_of(std::map<std::string, size_t>& ranks, const std::string& key) {
  return ranks.try_emplace(key, ranks.size()).first->second;
}

}  // namespace

std::vector<Batch> make_batches(const Sweep& sweep, const std::vector<worker::Job>& jobs,
                                const std::vector<std::string>& uncovered, const Shard& shard) {
  std::map<std::string, std::vector<worker::Job>> jobs_by_case;
  for (const worker::Job& job : jobs) jobs_by_case[job.case_id].push_back(job);
  for (const std::string& id : uncovered) jobs_by_case.try_emplace(id);

  std::map<std::string, size_t> units, clouds, twins;
  std::map<std::pair<size_t, size_t>, Batch> ordered;
  for (const Case& one : sweep.cases) {
    const auto found = jobs_by_case.find(one.id);
    if (found == jobs_by_case.end()) continue;
    const std::string twin = twin_key(one);
    const size_t unit = rank_of(units, one.network.empty() ? twin : one.network + " on " + one.cloud);
    if (unit % shard.count != static_cast<size_t>(shard.index)) continue;
    Batch& batch = ordered[{rank_of(clouds, one.cloud), rank_of(twins, twin)}];
    batch.cases.push_back(&one);
    batch.jobs.insert(batch.jobs.end(), found->second.begin(), found->second.end());
  }
  std::vector<Batch> batches;
  batches.reserve(ordered.size());
  for (auto& [rank, batch] : ordered) batches.push_back(std::move(batch));
  return batches;
}

std::set<std::string> clouds_of(const std::vector<Batch>& batches) {
  std::set<std::string> names;
  for (const Batch& batch : batches) {
    for (const Case* one : batch.cases) names.merge(one->clouds());
  }
  return names;
}

// Backwards, since the worker keeps the edges of its latest cloud, which is then the first that it needs.
void require_possible(worker::Worker& worker, const std::vector<Batch>& batches) {
  for (size_t i = batches.size(); i-- > 0;) {
    const std::string& id = batches[i].cases.front()->id;
    try {
      blaming(id, [&] { worker.configs({id, kAutoName}); });
    } catch (const std::bad_alloc&) {
      continue;  // that costs only this case's results
    }
  }
}

Shard parse_shard(const std::string& typed) {
  const std::vector<int> numbers = separated_numbers(typed, "/", 0, std::numeric_limits<int>::max());
  if (numbers.size() != 2 || numbers[0] >= numbers[1]) {
    throw InputError(text("--shard {}: expected I/N with I from 0 to N-1, such as 0/4", typed));
  }
  return {numbers[0], numbers[1]};
}

}  // namespace lb::run
