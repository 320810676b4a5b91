#include <cmath>

#include "cloud/samples.hpp"

namespace lb::test {
namespace {

const Positions kTwoPoints{{1, 2, 3}, {-4, 5.5, 6}};
const std::string kTwoAsFloats = little<float>({1, 2, 3, -4, 5.5, 6});
const std::string kFloatAxes = "property float x\nproperty float y\nproperty float z\n";

std::string ply_head(const std::string& format, const std::string& elements) {
  return "ply\nformat " + format + " 1.0\ncomment end_header\n" + elements + "end_header\n";
}

std::string pcd_head(const std::string& points, const std::string& data) {
  return "# .PCD\nVERSION .7\nFIELDS _ z y x\nSIZE 1 8 4 2\nTYPE U F F I\nCOUNT 2 1 1 1\nPOINTS " + points +
         "\nDATA " + data + "\n";
}

// An LZF literal run is its length less one, then its bytes.
std::string packed_pcd_body() {
  const std::string fields =
      "____" + little<double>({3, 6}) + little<float>({2, 5.5}) + little<int16_t>({1, -4});
  return little<uint32_t>({33, 32}) + '\x1F' + fields;
}

}  // namespace

TEST_CASE("PLY is read in every encoding and with any line end") {
  const std::string vertices = "element vertex 2\n" + kFloatAxes;
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const auto head = [&](const char* format) { return replaced(ply_head(format, vertices), "\n", end); };
    CHECK(points_of("a.ply", head("ascii") + "+1 2e0\t3" + end + end + " -4 5,5 6") == kTwoPoints);
    CHECK(points_of("a.PLY", head("binary_little_endian") + kTwoAsFloats) == kTwoPoints);
    CHECK(points_of("a.ply", head("binary_big_endian") + big<float>({1, 2, 3, -4, 5.5, 6})) == kTwoPoints);
  }
}

TEST_CASE("a PLY body may begin with a line feed") {
  const std::string head =
      ply_head("binary_little_endian", "element vertex 1\n" + replaced(kFloatAxes, "float", "uchar"));
  for (const char* end : {"\n", "\r\n", "\r"}) {
    CHECK(points_of("a.ply", replaced(head, "\n", end) + "\n\r\1") == Positions{{10, 13, 1}});
  }
}

TEST_CASE("PLY properties come in any order and type, among lists and after other elements") {
  const std::string elements =
      "element face 1\nproperty list uchar int vertex_indices\nelement vertex 1\nproperty short z\n"
      "property list uint8 float32 uv\nproperty double y\nproperty char x\nelement edge 1\nproperty int a\n";
  const Positions expected{{-1, 5648349.895035, -300}};
  const std::string binary = ply_head("binary_big_endian", elements) + '\2' + big<int32_t>({0, 0}) +
                             big<int16_t>({-300}) + '\1' + big<float>({9}) + big<double>({5648349.895035}) +
                             '\xFF' + big<int32_t>({7});
  CHECK(points_of("a.ply", binary) == expected);
  CHECK(points_of("a.ply", ply_head("ascii", elements) + "2 0 0\n-300 1 9 5648349.895035 -1\n7\n") ==
        expected);
  check_every_cut_is_refused("a.ply", binary, 3);
}

TEST_CASE("text declared as float is rounded as a binary file would hold it") {
  CHECK(points_of("a.ply", ply_head("ascii", "element vertex 1\n" + kFloatAxes) + "0.1 0 0")[0][0] == 0.1F);
}

TEST_CASE("a faulty PLY is refused with its cause") {
  const std::string two = ply_head("ascii", "element vertex 2\n" + kFloatAxes);
  check_refused("a.ply", two + "1 2 3\n", "promises 2 points, but it holds 1");
  check_refused("a.ply", two + "1 2 3\n4 5", "cut off");
  check_refused("a.ply", two + "1 2 3\n4 five 6\n", "line 10: \"five\"");
  check_refused("a.ply", two + "1 2 3\n4 5 6\n7 8 9\n", "more lines");
  check_refused("a.ply", replaced(two, "float z", "float w"), "no field is named z");
  for (const char* format : {"ascii", "binary_little_endian"}) {
    check_refused("a.ply", ply_head(format, "element vertex 9000000000000000000\n" + kFloatAxes), "cut off");
  }
}

TEST_CASE("PCD is read as text, binary and compressed") {
  const std::string binary = pcd_head("2", "binary") + "__" + little<double>({3}) + little<float>({2}) +
                             little<int16_t>({1}) + "__" + little<double>({6}) + little<float>({5.5}) +
                             little<int16_t>({-4});
  const std::string compressed = pcd_head("2", "binary_compressed") + packed_pcd_body();
  CHECK(points_of("a.pcd", pcd_head("2", "ascii") + "0 0 3 2 1\r\n0 0 6 5.5 -4") == kTwoPoints);
  CHECK(points_of("a.pcd", binary + "padding") == kTwoPoints);
  CHECK(points_of("a.pcd", compressed) == kTwoPoints);
  check_every_cut_is_refused("a.pcd", binary, pcd_head("2", "binary").size());
  check_every_cut_is_refused("a.pcd", compressed, pcd_head("2", "binary_compressed").size());
}

TEST_CASE("an organised PCD keeps its invalid cells as non-finite points") {
  const Positions points =
      points_of("a.pcd", "FIELDS x y z\nWIDTH 1\nHEIGHT 2\nDATA ascii\nnan nan nan\n1 2 3\n");
  REQUIRE(points.size() == 2);
  CHECK(std::isnan(points[0][0]));
  CHECK(points[1] == Point{1, 2, 3});
}

TEST_CASE("a PCD header that promises too much is refused") {
  check_refused("a.pcd", pcd_head("200000000", "binary") + kTwoAsFloats, "cut off");
  check_refused("a.pcd", pcd_head("200000000", "ascii") + "0 0 1 2 3\n", "cut off");
  check_refused("a.pcd", pcd_head("3", "binary_compressed") + packed_pcd_body(), "block holds 32 bytes");
  check_refused("a.pcd", pcd_head("200000000", "binary_compressed") + little<uint32_t>({1, 3200000000, 0}),
                "cannot hold");
  check_refused("a.pcd", pcd_head("2", "binary_compressed") + replaced(packed_pcd_body(), "\x1F", "\xFF"),
                "damaged");
  check_refused("a.pcd", "FIELDS x y z\nWIDTH 2\nHEIGHT 2\nPOINTS 3\nDATA ascii\n",
                "WIDTH times HEIGHT is 4");
}

}  // namespace lb::test
