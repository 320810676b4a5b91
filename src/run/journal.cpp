#include "run/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json/fields.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "worker/process.hpp"

namespace lb::run {
namespace {

constexpr int kJournalVersion = 1;

void check_header(const std::string& path, std::string_view line, const RunIdentity& identity) {
  const JsonNode header = JsonNode::parse(line, path);
  if (const int version = read_as<int>(header.at("journal")); version > kJournalVersion) {
    header.fail(text("journal version {} is newer than this build's {}", version, kJournalVersion));
  }
  auto earlier = read_as<RunIdentity>(header.at("identity"));
  for (const auto& [what, now] : identity) {
    if (earlier[what] == now) continue;
    throw InputError(text("{}: written for another {} ({}; now {}). Leave out --resume to start afresh", path,
                          what, earlier[what], now));
  }
}

bool is_only_header(const std::string& bytes) {
  return bytes.starts_with(R"({"journal":)") && std::ranges::count(bytes, '\n') <= 1;
}

}  // namespace

std::filesystem::path journal_path(const std::string& result_file) { return result_file + ".journal"; }

Journal::Journal(std::filesystem::path path, const RunIdentity& identity, bool resume)
    : path_(std::move(path)) {
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  file_ = worker::Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file_.number() < 0) fail();
  if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(text("{}: another run is writing it", path_.string()));
  }

  const std::string bytes = read_file(path_, std::numeric_limits<int64_t>::max());
  // A kill or a full disk can cut the last line short.
  const std::string lines = resume ? bytes.substr(0, bytes.rfind('\n') + 1) : "";
  found_earlier_ = !lines.empty();
  if (found_earlier_) {
    read_earlier(lines, identity);
  } else if (!bytes.empty() && !is_only_header(bytes)) {
    set_aside_note_ =
        text("Starting afresh; the unfinished run is kept as {0}. To resume it, rename that to {1}.",
             keep_as_old(path_, bytes).string(), path_.string());
  }
  if (ftruncate(file_.number(), static_cast<off_t>(lines.size())) != 0) fail();
  if (lines.empty()) append({{"journal", kJournalVersion}, {"identity", identity}});
}

void Journal::read_earlier(const std::string& lines, const RunIdentity& identity) {
  size_t start = lines.find('\n') + 1;
  check_header(path_, lines.substr(0, start), identity);
  for (int number = 2; start < lines.size(); ++number) {
    const size_t end = lines.find('\n', start) + 1;
    const JsonNode entry =
        JsonNode::parse(lines.substr(start, end - start), text("{}: line {}", path_.string(), number));
    if (const auto result = entry.find("result")) earlier_results_.push_back(read_as<Result>(*result));
    if (const auto known = entry.find("ceilings"))
      keep_ceilings(read_as<Environment>(*known), earlier_ceilings_);
    start = end;
  }
  std::erase_if(earlier_results_, worker::was_killed);
}

void Journal::add(const Result& result) { append({{"result", result}}); }

void Journal::add_ceilings(const Environment& environment) { append({{"ceilings", environment}}); }

void Journal::remove() {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

void Journal::append(const Json& entry) {
  const std::string line = json_line(entry) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(file_.number(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) rest.remove_prefix(written);
  }
  // A written line outlives this process. Only a lost machine needs the flush, which costs too much for each.
  constexpr double kFlushSeconds = 10;
  if (since_flush_.seconds() > kFlushSeconds) {
    if (fdatasync(file_.number()) != 0) fail();
    since_flush_ = {};
  }
}

void Journal::fail() const {
  throw InputError(text("{}: cannot write: {}", path_.string(), std::strerror(errno)));
}

}  // namespace lb::run
