#include "cloud/format/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_other(path, error)) throw InputError("cannot read: not a regular file");
  size_ = std::filesystem::file_size(path, error);
  if (error) throw InputError(text("cannot read: {}", error.message()));
  if (size_ == 0) return;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  address_ = descriptor < 0 ? MAP_FAILED : mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int cause = errno;
  if (descriptor >= 0) close(descriptor);
  if (address_ == MAP_FAILED) throw InputError(text("cannot read: {}", std::strerror(cause)));
}

MappedFile::~MappedFile() {
  if (size_ > 0) munmap(address_, size_);
}

}  // namespace lb::format
