#include "stats/merge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "stats/matching.hpp"

namespace lb::stats {
namespace {

std::string build_text(const Environment& environment) {
  return text("{} {} ({})", environment.version, environment.commit, environment.build);
}

std::optional<std::string> files_differ(const std::vector<SourceFile>& first,
                                        const std::vector<SourceFile>& other) {
  if (have_same_contents(first, other)) return std::nullopt;
  const auto unmatched = [](const std::vector<SourceFile>& own, const std::vector<SourceFile>& rival) {
    const auto found = std::ranges::find_if(own, [&](const SourceFile& file) {
      return std::ranges::count(rival, file.digest, &SourceFile::digest) == 0;
    });
    return found == own.end() ? "none" : text("{} ({})", found->name, found->digest);
  };
  return text("{} against {}", unmatched(first, other), unmatched(other, first));
}

std::vector<SourceFile> tables_of(const Environment& environment) {
  return environment.tuning ? std::vector{*environment.tuning} : std::vector<SourceFile>{};
}

std::optional<std::string> why_foreign(const ResultFile& first, const ResultFile& other) {
  if (first.shard->count != other.shard->count) {
    return text("another split: {} shards against {}", first.shard->count, other.shard->count);
  }
  if (auto difference = conditions_differ(first.environment, other.environment)) return difference;
  if (first.environment.seed != other.environment.seed) {
    return text("another seed: {} against {}", first.environment.seed, other.environment.seed);
  }
  if (const auto difference = files_differ(first.environment.plugins, other.environment.plugins))
    return "another plug-in: " + *difference;
  if (const auto difference = files_differ(tables_of(first.environment), tables_of(other.environment)))
    return "another tuning table: " + *difference;
  if (first.sweep_digest != other.sweep_digest) return "another sweep or filter";
  if (build_text(first.environment) != build_text(other.environment)) {
    return text("another build: {} against {}", build_text(first.environment), build_text(other.environment));
  }
  return std::nullopt;
}

void require_one_run(const std::vector<NamedShard>& shards) {
  for (const NamedShard& shard : shards) {
    if (!shard.file.shard)
      throw InputError(text("{} is not a shard: it was run without --shard", shard.name));
    if (const auto why = why_foreign(shards.front().file, shard.file)) {
      throw InputError(
          text("{} and {} are shards of different runs: {}", shards.front().name, shard.name, *why));
    }
  }
}

// A file that does not tell its effort shows it in any sound result, except that `once` looks like
// `check_only`.
std::optional<RunEffort> effort_of(const ResultFile& file) {
  if (file.effort) return file.effort;
  for (const Result& result : file.results) {
    if (result.status == Status::unchecked) return RunEffort::brief;
    if (result.status == Status::passed) return result.time_us ? RunEffort::full : RunEffort::check_only;
  }
  return std::nullopt;
}

void require_one_effort(const std::vector<NamedShard>& shards) {
  std::map<RunEffort, std::string> names;
  for (const NamedShard& shard : shards) {
    if (const auto effort = effort_of(shard.file)) names.emplace(*effort, shard.name);
  }
  if (names.size() < 2) return;
  const auto &one = *names.begin(), &other = *names.rbegin();
  throw InputError(text("{} and {} are shards of different runs: another effort: {} against {}", one.second,
                        other.second, name_of(one.first), name_of(other.first)));
}

void require_each_once(const std::vector<NamedShard>& shards) {
  const int count = shards.front().file.shard->count;
  std::map<int, std::string> names;
  for (const NamedShard& shard : shards) {
    const auto [earlier, is_new] = names.emplace(shard.file.shard->index, shard.name);
    if (!is_new) {
      throw InputError(
          text("shard {}/{} is repeated: {} and {}", earlier->first, count, earlier->second, shard.name));
    }
  }
  constexpr size_t kMostNamed = 10;
  std::vector<std::string> absent;
  for (int index = 0; index < count && absent.size() < kMostNamed; ++index) {
    if (!names.contains(index)) absent.push_back(text("{}/{}", index, count));
  }
  if (absent.empty()) return;
  const size_t unnamed = count - names.size() - absent.size();
  throw InputError(text("missing shard{} {}{}", absent.size() == 1 ? "" : "s", join(absent, ", "),
                        unnamed == 0 ? "" : text(" and {} more", unnamed)));
}

// A shard measures only the ceilings and summarises only the clouds that its own cases need.
void absorb_findings(ResultFile& whole, const NamedShard& shard) {
  keep_ceilings(shard.file.environment, whole.environment);
  for (const auto& [name, cloud] : shard.file.clouds) {
    const CloudSummary& known = whole.clouds.emplace(name, cloud).first->second;
    if (known.rows != cloud.rows || known.neighbour_histogram != cloud.neighbour_histogram) {
      throw InputError(
          text("{} is a shard of a different run: its cloud {} has other voxels", shard.name, name));
    }
    if (const auto difference = files_differ(cloud.files, known.files)) {
      throw InputError(text("{} is a shard of a different run: its cloud {} is read from another file: {}",
                            shard.name, name, *difference));
    }
  }
}

// Labels say nothing of what ran, and some are a shard's own, such as its job's id. None is lost.
std::map<std::string, std::string> joined_labels(const std::vector<NamedShard>& shards) {
  std::map<std::string, std::vector<std::string>> values;
  for (const NamedShard& shard : shards) {
    for (const auto& [key, value] : shard.file.environment.labels) {
      if (std::ranges::count(values[key], value) == 0) values[key].push_back(value);
    }
  }
  std::map<std::string, std::string> labels;
  for (const auto& [key, distinct] : values) labels[key] = join(distinct, ", ");
  return labels;
}

}  // namespace

ResultFile merge_shards(std::vector<NamedShard> shards) {
  if (shards.empty()) throw InputError("no shards to merge");
  require_one_effort(shards);
  require_one_run(shards);
  require_each_once(shards);
  std::sort(shards.begin(), shards.end(), [](const NamedShard& a, const NamedShard& b) {
    return a.file.shard->index < b.file.shard->index;
  });

  ResultFile whole{shards.front().file.environment, shards.front().file.sweep_digest};
  whole.effort = shards.front().file.effort;
  whole.environment.labels = joined_labels(shards);
  std::set<std::string> ids;
  for (NamedShard& shard : shards) {
    absorb_findings(whole, shard);
    for (Result& result : shard.file.results) {
      if (!ids.insert(result.id).second) {
        throw InputError(text("{} repeats the result {} of another shard", shard.name, result.id));
      }
      whole.results.push_back(std::move(result));
    }
    whole.networks.insert(whole.networks.end(), shard.file.networks.begin(), shard.file.networks.end());
  }
  return whole;
}

}  // namespace lb::stats
