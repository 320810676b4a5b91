#include "core/file_claims.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "core/error.hpp"
#include "core/installation.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

namespace fs = std::filesystem;

// Unlike weakly_canonical, it follows a link to a missing file, and one that comes after "missing/..":
// writing makes the missing folders, and both then lead somewhere.
fs::path followed(fs::path reached, const fs::path& rest, int& links_left) {
  std::error_code ignored;
  for (const fs::path& name : rest) {
    if (name == "..") {
      reached = reached.parent_path();
    } else if (fs::is_symlink(reached / name, ignored) && links_left-- > 0) {
      reached = followed(reached, fs::read_symlink(reached / name, ignored), links_left);
    } else if (!name.empty() && name != ".") {
      reached /= name;
    }
  }
  return reached;
}

struct Reach {
  fs::path existing, missing;
};

Reach reach_of(const fs::path& path) {
  int links_left = 40;  // as many as Linux follows
  const fs::path whole = followed({}, fs::absolute(path), links_left);
  std::error_code ignored;
  fs::path existing = whole;
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  return {existing, existing == whole ? "" : whole.lexically_relative(existing)};
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

[[noreturn]] void refuse_input_as_output(const std::string& output, const std::string& input) {
  throw InputError(text("{}: would replace an input: {}", output, input));
}

void require_writable(const fs::path& path, const std::string& name) {
  const auto [existing, missing] = reach_of(path);
  if (!path.has_filename() || (missing.empty() && fs::is_directory(existing))) {
    throw InputError(text("{}: a folder, where a file's name is needed", name));
  }
  // A file is replaced by way of a new one beside it.
  const fs::path folder = missing.empty() ? existing.parent_path() : existing;
  if (access((folder / ".").c_str(), W_OK | X_OK) != 0) {
    throw InputError(text("{}: cannot write: {}", name, std::strerror(errno)));
  }
}

}  // namespace

FilePlace FilePlace::of(const fs::path& path) {
  const auto [existing, missing] = reach_of(path);
  struct stat found {};
  stat(existing.c_str(), &found);
  return {found.st_dev, found.st_ino, missing};
}

FileClaims::FileClaims() { reads(own_binary(), "this program"); }

void FileClaims::reads(const fs::path& path, const std::string& what) {
  if (path.empty() || is_stream(path)) return;
  const auto& [place, name] =
      *inputs_.emplace(FilePlace::of(path), text("{}, {}", what, path.string())).first;
  if (outputs_.contains(place)) refuse_input_as_output(outputs_.at(place), name);
}

void FileClaims::runs(const std::string& program, const std::string& what) {
  const char* const search = std::getenv("PATH");
  if (program.empty() || program.find('/') != std::string::npos || search == nullptr) {
    reads(program, what);
    return;
  }
  std::istringstream folders(std::string(search) + ':');
  for (std::string folder; std::getline(folders, folder, ':');) reads(fs::path(folder) / program, what);
}

void FileClaims::writes(const fs::path& path, const std::string& label) {
  if (path.empty() || is_stream(path)) return;
  may_write(path, label);
  require_writable(path, text("{} {}", label, path.string()));
}

void FileClaims::may_write(const fs::path& path, const std::string& label) {
  if (path.empty() || is_stream(path)) return;
  const FilePlace place = FilePlace::of(path);
  const std::string name = text("{} {}", label, path.string());
  if (inputs_.contains(place)) refuse_input_as_output(name, inputs_.at(place));
  if (!outputs_.emplace(place, name).second) {
    throw InputError(text("{}: would replace another output: {}", name, outputs_.at(place)));
  }
}

std::optional<std::string> format_ending(const fs::path& path) {
  constexpr std::array kNeutral{".txt", ".log", ".out", ".tmp", ".new", ".old", ".bak"};
  std::string ending = lower_case(path.extension().string());
  // The ten random letters of mktemp's names are no ending.
  constexpr size_t kLongest = 9;
  if (!glob_matches(".[a-z]*", ending) || ending.size() > kLongest || is_stream(path) ||
      std::ranges::count(kNeutral, ending) > 0) {
    return std::nullopt;
  }
  return ending;
}

void require_ending(const fs::path& path, const std::vector<std::string>& endings) {
  const std::optional<std::string> ending = format_ending(path);
  if (!ending || std::ranges::count(endings, *ending) > 0) return;
  throw InputError(text("{}: this command writes no {} file; end the name in {}", path.string(), *ending,
                        join(endings, " or ")));
}

bool lies_among_runs(const std::filesystem::path& output, const std::filesystem::path& folder) {
  return format_ending(output) == ".json" && FilePlace::of(output / "..") == FilePlace::of(folder);
}

}  // namespace lb
