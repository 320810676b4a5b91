#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lb {

// Where a path leads, whatever its spelling and links: the nearest file or folder that exists, and the names
// that would be made under it.
struct FilePlace {
  uint64_t device = 0, inode = 0;
  std::string missing;

  static FilePlace of(const std::filesystem::path& path);
  auto operator<=>(const FilePlace&) const = default;
};

// What one command reads and writes. It names all of both before it does any work, in any order, and a call
// throws InputError if an output is an input or another output. Empty paths, pipes and devices claim nothing.
class FileClaims {
 public:
  // The running program is an input of every command.
  FileClaims();

  // `what` completes "would replace an input: ", as "the plug-in" does.
  void reads(const std::filesystem::path& path, const std::string& what);
  // A name with no slash is looked up in PATH.
  void runs(const std::string& program, const std::string& what);
  // Also throws if it is a folder or cannot be written. `label` is the option that named it.
  void writes(const std::filesystem::path& path, const std::string& label);
  // A file or folder that is written only if need be, and that the command can do without.
  void may_write(const std::filesystem::path& path, const std::string& label);

 private:
  std::map<FilePlace, std::string> inputs_, outputs_;  // how messages name each
};

// The ending of the name, in lower case and with its dot, unless it says nothing of a format, as .txt, .tmp,
// .2 and the name of a pipe do not.
std::optional<std::string> format_ending(const std::filesystem::path& path);

// Throws InputError if the name promises another format than those of these endings.
void require_ending(const std::filesystem::path& path, const std::vector<std::string>& endings);

// Whether the next reader of the folder would take the output for a run.
bool lies_among_runs(const std::filesystem::path& output, const std::filesystem::path& folder);

}  // namespace lb
