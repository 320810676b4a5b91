// scripts/fuzz builds this once per parser, naming it in LB_FUZZ_PARSER.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "cloud/format/readers.hpp"
#include "cloud/voxelise.hpp"
#include "core/error.hpp"

namespace {

using namespace lb::format;
using Parser = lb::FileCloud (*)(std::string_view);

// The length picks a parser's options, so that every input is still a plain file.
const std::map<std::string, Parser> kParsers{
    {"bin",
     [](std::string_view bytes) { return read_bin(bytes, 3 + static_cast<int>(bytes.size() % 7), false); }},
    {"las", [](std::string_view bytes) { return read_las(bytes, ""); }},
    {"npy", read_npy_cloud},
    {"pcd", read_pcd},
    {"ply", read_ply},
    {"table", [](std::string_view bytes) { return read_table(bytes, bytes.size() % 2 == 0); }}};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const lb::FileCloud cloud = kParsers.at(LB_FUZZ_PARSER)({reinterpret_cast<const char*>(data), size});
    std::vector<lb::Coord> rows = lb::cells_of(cloud, {}, "input");
    lb::sort_distinct(rows);
    if (std::adjacent_find(rows.begin(), rows.end(), std::greater_equal<>()) != rows.end()) std::abort();
  } catch (const lb::InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
