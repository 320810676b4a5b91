#include "run/journal.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

#include "core/fields_json.hpp"
#include "core/files.hpp"
#include "core/result_json.hpp"
#include "worker/process.hpp"
#include "worker/worker.hpp"

namespace lb::run {
namespace {

constexpr int kJournalVersion = 1;

std::string entry_line(const char* key, const Json& value) {
  Json entry;
  entry[key] = value;
  return json_line(entry);
}

void check_header(const Json& header, const RunIdentity& identity) {
  int version = 0;
  read_required(header, "journal", version);
  if (version > kJournalVersion) {
    throw InputError(text("journal version {} is newer than this build's {}", version, kJournalVersion));
  }
  RunIdentity earlier;
  read_required(header, "identity", earlier);
  for (const auto& [what, now] : identity) {
    if (earlier[what] != now) {
      throw InputError(text("written for another {} ({}; now {}). Leave out --resume to start afresh", what,
                            earlier[what], now));
    }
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
  if (lines.empty()) {
    Json header;
    header["journal"] = kJournalVersion;
    header["identity"] = identity;
    append(json_line(header));
  }
}

void Journal::read_earlier(const std::string& lines, const RunIdentity& identity) {
  size_t start = lines.find('\n') + 1;
  reading(path_.string(), [&] { check_header(parse_json(lines.substr(0, start)), identity); });
  for (int number = 2; start < lines.size(); ++number) {
    const size_t end = lines.find('\n', start) + 1;
    reading(text("{}: line {}", path_.string(), number), [&] {
      const Json entry = parse_json(std::string_view(lines).substr(start, end - start));
      if (Result result; read_optional(entry, "result", result) && !worker::was_killed(result))
        earlier_results_.push_back(std::move(result));
      if (Environment known; read_optional(entry, "ceilings", known))
        worker::keep_ceilings(known, earlier_ceilings_);
    });
    start = end;
  }
}

void Journal::add(const Result& result) { append(entry_line("result", result)); }

void Journal::add_ceilings(const Environment& environment) { append(entry_line("ceilings", environment)); }

void Journal::remove() {
  std::error_code ignored;
  std::filesystem::remove(path_, ignored);
}

void Journal::append(std::string line) {
  line += '\n';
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
