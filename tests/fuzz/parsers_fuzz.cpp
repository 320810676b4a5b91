// scripts/fuzz runs this once per parser, naming it in the environment variable LB_FUZZ_PARSER.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "cloud/format/readers.hpp"
#include "cloud/voxelise.hpp"
#include "core/error.hpp"

namespace {

using namespace lb::format;
using Bytes = std::string_view;

void voxelise(const lb::FileCloud& cloud) {
  std::vector<lb::Coord> rows = lb::cells_of(cloud, {}, "input");
  lb::sort_distinct(rows);
  if (std::adjacent_find(rows.begin(), rows.end(), std::greater_equal<>()) != rows.end()) std::abort();
}

// The length picks a parser's options, so that every input is still a plain file.
lb::FileReading reading_for(Bytes bytes) {
  const std::array<lb::FileReading, 7> readings{{{.fields = lb::kBatchLast},
                                                 {.layout = lb::ArrayLayout::grid, .header = true},
                                                 {.layout = lb::ArrayLayout::channels_first}}};
  return readings[bytes.size() % readings.size()];
}

const std::map<std::string, void (*)(Bytes)> kParsers{
    {"bin",
     [](Bytes bytes) {
       const int columns = static_cast<int>(bytes.size() % 7);
       voxelise(read_bin(bytes, {.columns = columns < 3 ? 0 : columns}, bytes.size() % 11 == 0));
     }},
    {"colmap-binary",
     [](Bytes bytes) {
       if (is_colmap_binary(bytes, bytes.size() % 2 == 0)) voxelise(read_colmap_binary(bytes));
     }},
    {"colmap-text",
     [](Bytes bytes) {
       if (is_colmap_text(bytes, bytes.size() % 2 == 0)) voxelise(read_colmap_text(bytes));
     }},
    {"las", [](Bytes bytes) { voxelise(read_las(bytes, "")); }},
    {"npy", [](Bytes bytes) { voxelise(read_npy_cloud(bytes, reading_for(bytes))); }},
    {"npz", [](Bytes bytes) { voxelise(read_npz(bytes, {.array = bytes.size() % 4 == 0 ? "points" : ""})); }},
    {"obj", [](Bytes bytes) { voxelise(read_obj(bytes)); }},
    {"pcd", [](Bytes bytes) { voxelise(read_pcd(bytes)); }},
    {"ply", [](Bytes bytes) { voxelise(read_ply(bytes)); }},
    {"ptx", [](Bytes bytes) { voxelise(read_ptx(bytes)); }},
    {"table", [](Bytes bytes) { voxelise(read_table(bytes, reading_for(bytes), bytes.size() % 2 == 0)); }}};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const name = std::getenv("LB_FUZZ_PARSER");
  static const auto parse = kParsers.at(name != nullptr ? name : "");
  try {
    parse({reinterpret_cast<const char*>(data), size});
  } catch (const lb::InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
