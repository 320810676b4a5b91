#pragma once

#include <filesystem>
#include <string_view>

namespace lb::format {

// A file's bytes without a copy, so that a huge damaged file is refused after reading its header alone.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(address_), size_}; }

 private:
  void* address_ = nullptr;
  size_t size_ = 0;
};

}  // namespace lb::format
