#include "cloud/format/zip_archive.hpp"

#include <unzip.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb::format {
namespace {

constexpr size_t kZipStepBytes = 1 << 20;

ZipArchive::Source& zip_source(void* stream) { return *static_cast<ZipArchive::Source*>(stream); }

uLong read_zip_source(void* /*opaque*/, void* stream, void* into, uLong bytes) {
  ZipArchive::Source& source = zip_source(stream);
  const size_t copied = source.bytes.copy(static_cast<char*>(into), bytes, source.at);
  source.at += copied;
  return copied;
}

long seek_zip_source(void* /*opaque*/, void* stream, ZPOS64_T offset, int origin) {
  ZipArchive::Source& source = zip_source(stream);
  if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += source.at;
  if (origin == ZLIB_FILEFUNC_SEEK_END) offset += source.bytes.size();
  if (offset > source.bytes.size()) return -1;
  source.at = offset;
  return 0;
}

unzFile open_zip_source(ZipArchive::Source& source) {
  zlib_filefunc64_def functions{
      .zopen64_file = [](void* opaque, const void*, int) { return opaque; },
      .zread_file = read_zip_source,
      .ztell64_file = [](void*, void* stream) -> ZPOS64_T { return zip_source(stream).at; },
      .zseek64_file = seek_zip_source,
      .zclose_file = [](void*, void*) { return 0; },
      .zerror_file = [](void*, void*) { return 1; },  // asked only after a short read
      .opaque = &source};
  return unzOpen2_64("", &functions);
}

void check_zip(bool is_sound, std::string_view cause) {
  if (!is_sound) throw InputError(text("the archive is damaged: {}", cause));
}

}  // namespace

ZipArchive::ZipArchive(std::string_view bytes) : source_{bytes}, handle_(open_zip_source(source_), unzClose) {
  if (handle_) return;
  throw InputError(bytes.starts_with("PK") ? "the archive is empty, cut off or damaged: it lists no member"
                                           : "not a zip archive: it does not begin with \"PK\"");
}

std::vector<ZipArchive::Member> ZipArchive::members() {
  constexpr uLong kEncrypted = 1;
  unz_global_info64 directory{};
  unzGetGlobalInfo64(handle_.get(), &directory);
  std::vector<Member> members;
  std::string name(UINT16_MAX, '\0');
  while (members.size() < directory.number_entry) {
    unz_file_info64 entry{};
    unz64_file_pos place{};
    check_zip((members.empty() ? unzGoToFirstFile : unzGoToNextFile)(handle_.get()) == UNZ_OK &&
                  unzGetCurrentFileInfo64(handle_.get(), &entry, name.data(), name.size(), nullptr, 0,
                                          nullptr, 0) == UNZ_OK &&
                  unzGetFilePos64(handle_.get(), &place) == UNZ_OK,
              "its directory cannot be read");
    const bool has_usual_method = entry.compression_method == 0 || entry.compression_method == Z_DEFLATED;
    members.push_back({.name = name.substr(0, entry.size_filename),
                       .bytes = entry.uncompressed_size,
                       .packed_bytes = entry.compressed_size,
                       .can_be_unpacked = has_usual_method && (entry.flag & kEncrypted) == 0,
                       .index = place.num_of_file,
                       .place_in_directory = place.pos_in_zip_directory});
  }
  return members;
}

std::string ZipArchive::start_of(const Member& member, size_t most_bytes) {
  open(member);
  std::string bytes(std::min<uint64_t>(member.bytes, most_bytes), '\0');
  read(bytes.data(), bytes.size());
  return bytes;
}

std::string ZipArchive::whole(const Member& member) {
  // Memory far beyond the archive's own size is taken only for bytes that are known to come.
  constexpr uint64_t kTrustedRatio = 8;
  if (member.bytes / kTrustedRatio > source_.bytes.size()) verify(member);
  std::string bytes = start_of(member, member.bytes);
  close_checked();
  return bytes;
}

void ZipArchive::open(const Member& member) {
  constexpr uint64_t kDeflatesBestRatio = 1032;
  if (!member.can_be_unpacked) throw InputError("it is encrypted, or neither stored nor deflated");
  // minizip 1.1 skips the directory's 64-bit sizes and places, which NumPy writes only from 2 GiB on.
  if (member.bytes > limits::kUnpackedBytes) {
    throw InputError(text("its unpacked size is past the limit of {} bytes{}; unzip it first",
                          limits::kUnpackedBytes, member.bytes == UINT32_MAX ? ", or needs zip64" : ""));
  }
  check_zip(
      member.packed_bytes <= source_.bytes.size() && member.bytes / kDeflatesBestRatio <= member.packed_bytes,
      "its directory promises more than the packed bytes can hold");
  const unz64_file_pos place{member.place_in_directory, member.index};
  const bool is_open =
      unzGoToFilePos64(handle_.get(), &place) == UNZ_OK && unzOpenCurrentFile(handle_.get()) == UNZ_OK;
  if (!is_open && source_.bytes.size() > INT32_MAX) {
    throw InputError("it is damaged, or lies past the archive's first 2 GiB; unzip it first");
  }
  check_zip(is_open, "the member and the directory disagree");
}

void ZipArchive::read(char* into, size_t bytes) {
  for (size_t at = 0; at < bytes; at += kZipStepBytes) {
    const int step = static_cast<int>(std::min(kZipStepBytes, bytes - at));
    check_zip(unzReadCurrentFile(handle_.get(), into + at, step) == step,
              "the member does not unpack to the size that the directory promises");
  }
}

void ZipArchive::verify(const Member& member) {
  std::string step = start_of(member, kZipStepBytes);
  for (uint64_t at = step.size(); at < member.bytes; at += kZipStepBytes) {
    read(step.data(), std::min<uint64_t>(kZipStepBytes, member.bytes - at));
  }
  close_checked();
}

// minizip stops at the directory's size, so a member that runs on shows in its checksum.
void ZipArchive::close_checked() {
  check_zip(unzCloseCurrentFile(handle_.get()) == UNZ_OK,
            "the member's checksum or size is not the one in the directory");
}

}  // namespace lb::format
