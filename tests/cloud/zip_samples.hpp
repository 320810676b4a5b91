#pragma once

#include <zlib.h>

#include "cloud/samples.hpp"

// Archives are put together here, so that they can lie.
namespace lb::test {

struct ZipEntry {
  std::string name, packed;
  uint64_t bytes = 0;
  uint32_t checksum = 0;
  uint16_t method = 0, flags = 0;
};

inline ZipEntry stored_entry(const std::string& name, const std::string& bytes) {
  return {name, bytes, bytes.size(),
          static_cast<uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()))};
}

// Blocks that stand alone, so that pieces can be joined.
inline std::string deflated_piece(std::string bytes, int flush = Z_FULL_FLUSH) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, bytes.size()) + 16, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, flush);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

inline ZipEntry deflated_entry(const std::string& name, const std::string& bytes) {
  ZipEntry entry = stored_entry(name, bytes);
  entry.packed = deflated_piece(bytes, Z_FINISH);
  entry.method = Z_DEFLATED;
  return entry;
}

// NumPy gives each member's own header its sizes in 64 bits, and the directory only when it must.
inline std::string zip_of(const std::vector<ZipEntry>& entries, bool wide_end = false) {
  const auto u16 = [](size_t value) { return little<uint16_t>({static_cast<uint16_t>(value)}); };
  const auto u32 = [](size_t value) { return little<uint32_t>({static_cast<uint32_t>(value)}); };
  std::string members, directory;
  for (const ZipEntry& entry : entries) {
    const auto fields = [&](bool wide) {
      return u16(45) + u16(entry.flags) + u16(entry.method) + u32(0) + u32(entry.checksum) +
             u32(wide ? UINT32_MAX : entry.packed.size()) + u32(wide ? UINT32_MAX : entry.bytes) +
             u16(entry.name.size()) + u16(wide ? 20 : 0);
    };
    const std::string sizes = u16(1) + u16(16) + little<uint64_t>({entry.bytes, entry.packed.size()});
    const bool wide = entry.bytes > INT32_MAX;
    directory += "PK\1\2" + u16(45) + fields(wide) + std::string(10, '\0') + u32(members.size()) +
                 entry.name + (wide ? sizes : "");
    members += "PK\3\4" + fields(true) + entry.name + sizes + entry.packed;
  }
  std::string bytes = members + directory;
  if (wide_end) {
    bytes += "PK\6\6" + little<uint64_t>({44}) + u16(45) + u16(45) +
             little<uint64_t>({0, entries.size(), entries.size(), directory.size(), members.size()}) +
             "PK\6\7" + u32(0) + little<uint64_t>({bytes.size()}) + u32(1);
  }
  return bytes + "PK\5\6" + u32(0) + u16(entries.size()) + u16(entries.size()) + u32(directory.size()) +
         u32(wide_end ? UINT32_MAX : members.size()) + u16(0);
}

}  // namespace lb::test
