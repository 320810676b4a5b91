#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lb::format {

// A zip archive in memory, read by minizip. Throws InputError with the cause alone.
class ZipArchive {
 public:
  // As the archive's directory describes it, which may be a lie.
  struct Member {
    std::string name;
    uint64_t bytes = 0, packed_bytes = 0;
    bool can_be_unpacked = false;
    uint64_t index = 0, place_in_directory = 0;
  };

  explicit ZipArchive(std::string_view bytes);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;

  std::vector<Member> members();
  // Both refuse a member past limits::kUnpackedBytes before they unpack any of it.
  std::string start_of(const Member& member, size_t most_bytes);
  std::string whole(const Member& member);

  // What minizip takes for a file.
  struct Source {
    std::string_view bytes;
    uint64_t at = 0;
  };

 private:
  void open(const Member& member);
  void read(char* into, size_t bytes);
  void verify(const Member& member);
  void close_checked();

  Source source_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace lb::format
