#include "cloud/format/records.hpp"

#include <algorithm>

#include "cloud/format/scan.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace lb::format {

void check_point_count(int64_t count) {
  if (count > limits::kRows) {
    throw InputError(text("{} points are more than the limit of {}", count, limits::kRows));
  }
}

void refuse_cut_off(int64_t promised, int64_t present, std::string_view what) {
  throw InputError(
      text("the file is cut off: its header promises {} {}, but it holds {}", promised, what, present));
}

void require_records(std::string_view data, int64_t count, int64_t record_bytes, std::string_view what) {
  if (record_bytes > 0 && count > std::ssize(data) / record_bytes) {
    refuse_cut_off(count, std::ssize(data) / record_bytes, what);
  }
}

std::vector<Point> read_columns(std::string_view data, const std::array<Column, 3>& axes, int64_t count) {
  check_point_count(count);
  std::vector<Point> points(count);
#pragma omp parallel for if (count > 1 << 18)
  for (int64_t i = 0; i < count; ++i) {
    points[i] = {axes[0].at(data, i), axes[1].at(data, i), axes[2].at(data, i)};
  }
  return points;
}

std::array<size_t, 3> find_axes(const std::vector<std::string_view>& names) {
  std::vector<std::string> lowered(names.size());
  std::transform(names.begin(), names.end(), lowered.begin(), lower_case);
  std::array<size_t, 3> places{};
  for (int axis = 0; axis < 3; ++axis) {
    const std::string wanted(1, "xyz"[axis]);
    const auto count = std::count(lowered.begin(), lowered.end(), wanted);
    if (count != 1) {
      throw InputError(text("{} field is named {}; the fields are {}", count == 0 ? "no" : "more than one",
                            wanted, excerpt(join(lowered, " "))));
    }
    places[axis] = std::find(lowered.begin(), lowered.end(), wanted) - lowered.begin();
  }
  return places;
}

}  // namespace lb::format
