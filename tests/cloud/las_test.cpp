#include "cloud/format/las/las_count.hpp"
#include "cloud/samples.hpp"
#include "core/random.hpp"

namespace lb::test {
namespace {

std::string las_with(std::string bytes, size_t at, const std::string& field) {
  return bytes.replace(at, field.size(), field);
}

std::string las_record(int32_t x, int32_t y, int32_t z, uint16_t record_bytes = 20) {
  return little<int32_t>({x, y, z}) + std::string(record_bytes - 12, '\x7F');
}

// A scale of 0.001, offsets of survey size, and bounds that hold the stored 0, 0, 0.
std::string las_head(int minor, uint16_t record_bytes, uint32_t promised) {
  std::string bytes(std::array{227, 227, 227, 235, 375, 393, 393}[minor], '\0');
  const auto put = [&](size_t at, const std::string& field) { bytes = las_with(bytes, at, field); };
  put(0, "LASF");
  put(24, {1, static_cast<char>(minor)});
  put(94, little<uint16_t>({static_cast<uint16_t>(bytes.size())}));
  put(96, little<uint32_t>({static_cast<uint32_t>(bytes.size())}));
  put(105, little<uint16_t>({record_bytes}));
  put(minor >= 4 ? 247 : 107, little<uint32_t>({promised}));
  put(131, little<double>({0.001, 0.001, 0.001, 600000, 5600000, 0}));
  put(179, little<double>({600000.0006, 599999, 5600000.002, 5600000, 0.5, 0}));
  return bytes;
}

const Positions kLasPoints{{600000.001, 5600000.002, 0.003}, {599999, 5600000, 0.5}};

std::string las_file(int minor, uint16_t record_bytes, uint32_t promised = 2) {
  return las_head(minor, record_bytes, promised) + las_record(1, 2, 3, record_bytes) +
         las_record(-1000, 0, 500, record_bytes);
}

// Point format 6 in layered chunks, or 0 in older ones. A full chunk has 100 points.
std::string laz_file(bool layered, uint32_t promised, const std::vector<uint32_t>& chunk_points) {
  const uint16_t record_bytes = layered ? 30 : 20;
  std::string bytes = las_head(layered ? 4 : 2, record_bytes, promised) +
                      las_with(std::string(54, '\0'), 18, little<uint16_t>({22204, 16})) +
                      little<uint32_t>({layered ? 3U : 2U, 0, 0, 100});
  bytes = las_with(bytes, 96,
                   little<uint32_t>({static_cast<uint32_t>(bytes.size()), 1}) + (layered ? '\x86' : '\x80'));
  std::string chunks;
  for (const uint32_t points : chunk_points) {
    chunks +=
        las_record(1, 2, 3, record_bytes) + little<uint32_t>({points, 3, 0, 0, 0, 0, 0, 0, 0, 2}) + "12345";
  }
  return bytes + little<uint64_t>({bytes.size() + 8 + chunks.size()}) + chunks +
         little<uint32_t>({0, static_cast<uint32_t>(chunk_points.size())});
}

int64_t laz_count(const std::string& bytes) {
  return format::count_laz_points(bytes, format::read_las_header(bytes));
}

}  // namespace

TEST_CASE("LAS 1.0 to 1.5 keep survey precision") {
  for (int minor = 0; minor <= 5; ++minor) {
    const FileCloud cloud = read_sample("a.las", las_file(minor, 20 + 7 * minor));
    CHECK(cloud.positions == kLasPoints);
    CHECK(cloud.note.empty());
  }
  check_every_cut_is_refused("a.las", las_file(4, 30), 4);
  check_every_cut_is_refused("a.las", las_file(5, 30), 4);
  check_refused("a.las", las_file(2, 20, 4'000'000'000), "promises 4000000000 points, but it holds 2");
  check_refused("a.las", las_file(6, 20), "LAS 1.6");
}

TEST_CASE("records that a LAS header does not count are read if they lie within its bounds") {
  for (int minor = 0; minor <= 5; ++minor) {
    for (const uint32_t promised : {0, 1}) {
      const FileCloud cloud = read_sample("a.las", las_file(minor, 34, promised) + std::string(100, '\0'));
      CHECK(cloud.positions == kLasPoints);
      CHECK(contains(cloud.note, "counts " + std::to_string(promised) + " points, but it holds 2"));
    }
  }
}

TEST_CASE("uncounted LAS records that the bounds do not bear out are refused") {
  const std::string no_bounds(48, '\0');
  check_refused("a.las", las_with(las_file(2, 20, 0), 179, no_bounds),
                "counts 0 points, but there is room for 2");
  check_refused("a.las", las_file(2, 20) + las_record(9000, 0, 0),
                "counts 2 points, but there is room for 3");
  check_refused("a.las", las_file(2, 20, 1) + "some text after the points", "counts 1 points");
}

TEST_CASE("padding and other bytes after LAS points are not points") {
  Random random(1);
  for (int size = 0; size < 100; ++size) {
    std::string noise(size, '\0');
    for (char& byte : noise) byte = static_cast<char>(random.bits());
    for (const std::string& tail :
         {noise, std::string(size, '\0'), std::string(size, '\xFF'), std::string(20, '\0') + noise}) {
      CHECK(points_of("a.las", las_file(2, 20) + tail) == kLasPoints);
    }
  }
  CHECK(points_of("a.las", las_head(2, 20, 0) + std::string(64, '\0')).empty());
}

TEST_CASE("waveforms and extended records are not points, however like them they look") {
  const std::string lookalike = las_record(1, 1, 1) + little<uint64_t>({0}) + std::string(32, '\0');
  for (const uint32_t promised : {0, 1, 2}) {
    const std::string v13 = las_file(3, 20, promised), v14 = las_file(4, 20, promised);
    CHECK(points_of("a.las", las_with(v13, 227, little<uint64_t>({v13.size()})) + lookalike) == kLasPoints);
    CHECK(points_of("a.las", las_with(v14, 235, little<uint64_t>({v14.size()}) + '\1') + lookalike) ==
          kLasPoints);
  }
  CHECK(points_of("a.las", las_with(las_file(3, 20), 227, little<uint64_t>({240}))) == kLasPoints);
}

TEST_CASE("a LAZ file's chunks correct or refute a header that undercounts") {
  for (const uint32_t promised : {0, 50, 206, 207})
    CHECK(laz_count(laz_file(true, promised, {100, 100, 7})) == 207);
  CHECK(laz_count(laz_file(false, 207, {100, 100, 7})) == 207);
  CHECK(laz_count(laz_file(false, 200, {100, 100})) == 200);
  check_refused("a.laz", laz_file(false, 0, {7}), "counts 0 points, but compressed points follow");
  check_refused("a.laz", laz_file(false, 150, {100, 100, 7}), "chunks hold at least 200");
  for (const bool layered : {false, true}) {
    CHECK(points_of("a.laz", laz_file(layered, 0, {})).empty());
    const std::string whole = laz_file(layered, 7, {7});
    check_refused("a.laz", whole.substr(0, whole.size() - 10), "cut off");
  }
}

TEST_CASE("points left in an older LAZ file's last chunk show in its bounds, and noise does not") {
  const auto complaint = [](const Positions& counted, const Positions& after) {
    size_t next = 0;
    const auto read_on = [&] { return next < after.size() ? std::optional(after[next++]) : std::nullopt; };
    return message_of([&] {
      format::check_last_laz_chunk({counted, read_on}, format::read_las_header(las_head(2, 20, 1)));
    });
  };
  const Point high{1, 2, 500}, low{-1000, 0, 0}, inside{-500, 1, 200}, outside{-2000, 0, 0};
  CHECK(contains(complaint({high}, {inside, low}),
                 "counts 1 points, but its bounds are those of at least 2 more"));
  CHECK(complaint({high, low}, {inside, low}).empty());
  CHECK(complaint({high}, {inside, inside}).empty());
  CHECK(complaint({high}, {outside, low}).empty());
}

TEST_CASE("without LASzip a compressed file's refusal says how to convert it") {
  setenv("LATTICEBENCH_LASZIP", "no-such-library.so", 1);
  check_refused("a.laz", laz_file(false, 7, {7}), "laszip -i in.laz -o out.las");
  unsetenv("LATTICEBENCH_LASZIP");
}

}  // namespace lb::test
