#include "cloud/format/readers.hpp"
#include "cloud/format/records.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace lb::format {

// The size cannot decide the column count: a file of 5 columns often divides by 4 too.
FileCloud read_bin(std::string_view bytes, const FileReading& reading, bool named_as_nuscenes) {
  int columns = reading.columns;
  const char* reason = "as asked";
  if (columns == 0) {
    columns = named_as_nuscenes ? 5 : 4;
    reason = named_as_nuscenes ? "as in nuScenes; `columns` overrides" : "as in KITTI; `columns` overrides";
  }
  const int64_t stride = int64_t{4} * columns;
  if (std::ssize(bytes) % stride != 0) {
    throw InputError(
        text("its {} bytes are not whole points of {} float32 columns: it is cut off, or `columns` is wrong",
             bytes.size(), columns));
  }
  const NumberType type{NumberType::Kind::real, 4};
  return {.positions = read_columns(bytes, {{{type, 0, stride}, {type, 4, stride}, {type, 8, stride}}},
                                    std::ssize(bytes) / stride),
          .note = text("read as {} float32 columns ({})", columns, reason)};
}

}  // namespace lb::format
