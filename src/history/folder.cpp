#include "history/folder.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/digest.hpp"
#include "core/error.hpp"
#include "core/file_claims.hpp"
#include "core/json/stored_json.hpp"
#include "history/formats.hpp"
#include "history/run_reader.hpp"

namespace lb::history {
namespace {

namespace fs = std::filesystem;

void list_within(const fs::path& inner, Listing& listing, std::set<FilePlace>& seen) {
  if (!seen.insert(FilePlace::of(listing.folder / inner)).second) return;  // a link may lead back
  std::error_code error;
  std::set<fs::path> names;
  for (const auto& entry : fs::directory_iterator(listing.folder / inner, error)) {
    names.insert(entry.path().filename());
  }
  if (error && inner.empty()) {
    throw InputError(text("{}: cannot read the folder: {}", listing.folder.string(), error.message()));
  }
  if (error) listing.skipped.push_back({as_utf8(inner), "cannot read: " + error.message()});
  for (const fs::path& name : names) {
    if (name.string().starts_with('.')) continue;
    if (fs::is_directory(listing.folder / inner / name, error)) {
      list_within(inner / name, listing, seen);
    } else if (lower_case(name.extension().string()) == ".json") {
      listing.files.push_back(inner / name);
    }
  }
}

struct Attempt {
  Run run;
  std::optional<double> seconds;  // of its date, if it is to be used
  std::string failure;
};

Attempt attempt_at(const fs::path& path, RunReader& reader) {
  Attempt attempt;
  try {
    std::error_code ignored;
    if (fs::is_other(path, ignored)) throw InputError("not a regular file");
    attempt.run = reader.read(path);
    const std::string& date = attempt.run.environment.date;
    attempt.seconds = seconds_of(date);
    if (!attempt.seconds) {
      throw InputError(date.empty() ? "it has no date" : text("{} is not a date", quoted_word(date)));
    }
  } catch (const std::exception& error) {
    const std::string message = error.what(), prefix = path.string() + ": ";
    if (!is_history_file(path)) {
      attempt.failure = as_utf8(message.substr(message.starts_with(prefix) ? prefix.size() : 0));
    }
  }
  return attempt;
}

// What the shards of one run share with each other, and with their merged file.
Digest origin_of(const Run& run) {
  const Environment& environment = run.environment;
  Digest digest;
  digest.add(text("{} {} {} {} {}", run.sweep_digest, environment.commit, environment.device.name,
                  environment.device.processors, name_of(environment.timing)));
  return digest;
}

uint64_t fingerprint(Digest digest, const Reading& reading) {
  digest.add(reading.subject->id);
  digest.add_word(reading.subject->input);
  digest.add(reading.costs);
  return digest.bits();
}

// Copies agree exactly, which would pass for a level that holds, and for a machine with no noise.
void skip_copies(std::vector<Attempt>& attempts) {
  std::map<uint64_t, std::string> names;
  for (Attempt& attempt : attempts) {
    if (!attempt.seconds) continue;
    Digest digest = origin_of(attempt.run);
    digest.add(attempt.run.environment.date + json_line(attempt.run.environment.labels));
    for (const Reading& reading : attempt.run.readings) digest.add_word(fingerprint({}, reading));
    if (const auto [first, is_new] = names.emplace(digest.bits(), attempt.run.name); !is_new) {
      attempt.failure = "a copy of " + first->second;
      attempt.seconds.reset();
    }
  }
}

// A merged file has the date of only one of its shards, so the others are known by their results.
void skip_merged_shards(std::vector<Attempt>& attempts) {
  std::set<uint64_t> sharded;
  for (const Attempt& attempt : attempts) {
    if (attempt.seconds && attempt.run.is_shard) sharded.insert(origin_of(attempt.run).bits());
  }
  std::vector<uint64_t> merged;
  for (const Attempt& attempt : attempts) {
    const Digest origin = origin_of(attempt.run);
    if (!attempt.seconds || attempt.run.is_shard || !sharded.contains(origin.bits())) continue;
    for (const Reading& reading : attempt.run.readings) merged.push_back(fingerprint(origin, reading));
  }
  std::ranges::sort(merged);
  for (Attempt& attempt : attempts) {
    if (!attempt.seconds || !attempt.run.is_shard || attempt.run.readings.empty()) continue;
    const Digest origin = origin_of(attempt.run);
    const auto is_merged = [&](const Reading& reading) {
      return std::ranges::binary_search(merged, fingerprint(origin, reading));
    };
    if (!std::ranges::all_of(attempt.run.readings, is_merged)) continue;
    attempt.failure = "a shard whose merged file is in the folder too";
    attempt.seconds.reset();
  }
}

}  // namespace

Listing list_folder(const fs::path& folder) {
  Listing listing{folder};
  std::set<FilePlace> seen;
  std::error_code ignored;
  if (!fs::is_directory(folder, ignored)) throw InputError(text("{}: not a folder", folder.string()));
  list_within({}, listing, seen);
  return listing;
}

Folder read_folder(const Listing& listing) {
  std::vector<Attempt> attempts(listing.files.size());
#pragma omp parallel
  {
    RunReader reader;
#pragma omp for schedule(dynamic)
    for (size_t i = 0; i < attempts.size(); ++i) {
      attempts[i] = attempt_at(listing.folder / listing.files[i], reader);
      attempts[i].run.name = as_utf8(listing.files[i]);
    }
  }
  skip_copies(attempts);
  skip_merged_shards(attempts);

  Folder folder{.skipped = listing.skipped};
  std::multimap<double, Run*> by_date;
  for (Attempt& attempt : attempts) {
    if (attempt.seconds) by_date.emplace(*attempt.seconds, &attempt.run);
    if (!attempt.failure.empty()) folder.skipped.push_back({attempt.run.name, attempt.failure});
  }
  for (const auto& [seconds, run] : by_date) folder.runs.push_back(std::move(*run));
  return folder;
}

bool is_history_file(const fs::path& path) {
  try {
    return fs::is_regular_file(path) &&
           !read_stored_json(path, {"history", "drifts", kHistoryVersion}).find("results");
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace lb::history
