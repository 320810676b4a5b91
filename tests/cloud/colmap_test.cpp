#include "cloud/samples.hpp"

namespace lb::test {
namespace {

const Positions kColmapPoints{{1.5, 2, 3}, {-4, 5.5, 6}};
const std::string kColmapHead =
    "# 3D point list with one line of data per point:\n"
    "#   POINT3D_ID, X, Y, Z, R, G, B, ERROR, TRACK[] as (IMAGE_ID, POINT2D_IDX)\n"
    "# Number of points: 2, mean track length: 1\n";
const std::string kColmapFirst = "70 1.5 2 3 90 120 60 0.7 1 40 2 40\n",
                  kColmapSecond = "9 -4 5.5 6 0 0 255 -1 \n";

std::string colmap_record(const Point& point, uint64_t track) {
  return little<uint64_t>({7}) + little<Point>({point}) + "rgb" + little<double>({0.7}) +
         little<uint64_t>({track}) + std::string(8 * track, '\1');
}

}  // namespace

TEST_CASE("COLMAP's text points are known by their header, their name or their tracks") {
  CHECK(points_of("points3D.txt", kColmapHead + kColmapFirst + kColmapSecond) == kColmapPoints);
  CHECK(points_of("a.txt", replaced(kColmapHead + kColmapFirst + kColmapSecond, "\n", "\r\n")) ==
        kColmapPoints);
  CHECK(points_of("points3D.txt", kColmapFirst) == Positions{kColmapPoints[0]});
  CHECK(points_of("a.txt", kColmapFirst + kColmapSecond) == kColmapPoints);
  CHECK(points_of("points3D.txt", replaced(kColmapHead, "2,", "0,")).empty());
}

TEST_CASE("other files called points3D keep their own readers") {
  CHECK(points_of("points3d.txt", "1.5 2 3\n-4 5.5 6\n") == kColmapPoints);
  CHECK(points_of("points3d.bin", little<float>({1.5, 2, 3, 0.5, -4, 5.5, 6, 0.25})) == kColmapPoints);
}

TEST_CASE("faulty COLMAP text is refused with its cause") {
  check_refused("a.txt", kColmapHead + kColmapFirst, "promises 2 points, but it holds 1");
  check_refused("a.txt", kColmapHead + kColmapFirst + "9 -4 5.", "line 5: the file is cut off");
  check_refused("a.txt", kColmapHead + replaced(kColmapFirst, "1.5 ", "") + kColmapSecond,
                "line 4: a COLMAP point needs");
}

TEST_CASE("COLMAP's binary points are never taken for floats") {
  const std::string bytes =
      little<uint64_t>({2}) + colmap_record(kColmapPoints[0], 3) + colmap_record(kColmapPoints[1], 1);
  CHECK(points_of("points3D.bin", bytes) == kColmapPoints);
  CHECK(points_of("renamed.bin", bytes) == kColmapPoints);
  CHECK(points_of("points3D.bin", little<uint64_t>({0})).empty());
  check_every_cut_is_refused("points3D.bin", bytes, 8);
  check_refused("points3D.bin", bytes + "12", "2 bytes follow the 2 COLMAP points");
}

}  // namespace lb::test
