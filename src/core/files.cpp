#include "core/files.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

bool write_whole(const std::filesystem::path& path, std::string_view bytes, bool durable) {
  const OpenFile file(std::fopen(path.c_str(), "wb"));
  return file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fflush(file.get()) == 0 && (!durable || fsync(fileno(file.get())) == 0);
}

}  // namespace

std::string read_file(const std::filesystem::path& path, int64_t max_bytes) {
  const auto failure = [&] {
    return InputError(text("{}: cannot read: {}", path.string(), std::strerror(errno)));
  };
  const OpenFile file(std::fopen(path.c_str(), "rb"));
  if (!file) throw failure();
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), count);
    if (std::ssize(bytes) > max_bytes) {
      throw InputError(text("{}: larger than the limit of {} bytes", path.string(), max_bytes));
    }
  }
  if (std::ferror(file.get()) != 0) throw failure();
  return bytes;
}

void replace_file(const std::filesystem::path& path, std::string_view bytes) {
  namespace fs = std::filesystem;
  const auto failure = [&] {
    return InputError(text("{}: cannot write: {}", path.string(), std::strerror(errno)));
  };
  std::error_code ignored;
  // Renaming over a pipe or /dev/stdout would destroy it.
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
    if (!write_whole(path, bytes, false)) throw failure();
    return;
  }
  const fs::path target = fs::exists(path, ignored) ? fs::canonical(path) : path;
  fs::create_directories(target.parent_path(), ignored);
  const fs::path partial = text("{}.{}.partial", target.string(), getpid());
  if (!write_whole(partial, bytes, true) || std::rename(partial.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    fs::remove(partial, ignored);
    errno = cause;
    throw failure();
  }
}

std::filesystem::path keep_as_old(const std::filesystem::path& path, std::string_view bytes) {
  std::filesystem::path kept = free_name(path.string() + ".old");
  replace_file(kept, bytes);
  return kept;
}

std::filesystem::path free_name(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::path name = path;
  for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(name, ignored)); ++number) {
    name = text("{}.{}", path.string(), number);
  }
  return name;
}

}  // namespace lb
