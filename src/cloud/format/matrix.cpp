#include "cloud/format/matrix.hpp"

#include <algorithm>

#include "core/random.hpp"

namespace lb::format {

Matrix matrix_of(const std::vector<double>& values, int64_t width) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  return {bytes, {NumberType::Kind::real, sizeof(double)}, std::ssize(values) / width, width};
}

std::vector<int64_t> sample_places(int64_t count, int64_t most) {
  std::vector<int64_t> places(std::min(count, most));
  Random random(1);
  for (int64_t i = 0; i < std::ssize(places); ++i)
    places[i] = count <= most ? i : random.integer(0, count - 1);
  return places;
}

}  // namespace lb::format
