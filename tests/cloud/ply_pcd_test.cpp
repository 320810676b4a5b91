#include <cmath>

#include "cloud/samples.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace lb::test {
namespace {

const Positions kTwoPoints{{1, 2, 3}, {-4, 5.5, 6}};
const std::string kTwoAsFloats = little<float>({1, 2, 3, -4, 5.5, 6});
const std::string kFloatAxes = "property float x\nproperty float y\nproperty float z\n";

std::string ply_head(const std::string& format, const std::string& elements) {
  return "ply\nformat " + format + " 1.0\ncomment end_header\n" + elements + "end_header\n";
}

struct AsciiMesh {
  std::string head;
  std::vector<std::string> items;
  Positions points;
};

AsciiMesh random_mesh(Random& random, int vertices, int faces) {
  AsciiMesh mesh{ply_head("ascii", text("element vertex {}\n{}property uchar red\nelement face {}\n"
                                        "property list uchar int vertex_indices\n",
                                        vertices, kFloatAxes, faces))};
  const auto quarter = [&] { return static_cast<double>(random.integer(-40, 40)) / 4; };
  for (int i = 0; i < vertices; ++i) {
    const Point point{quarter(), quarter(), quarter()};
    mesh.points.push_back(point);
    mesh.items.push_back(text("{} {} {} {}", point[0], point[1], point[2], random.integer(0, 9)));
  }
  for (int i = 0; i < faces; ++i) mesh.items.push_back(text("3 {} 1 2", random.integer(0, 4)));
  return mesh;
}

std::string broken_at_random(const std::string& line, Random& random) {
  const double share = random.real(-0.1, 1.1);
  std::string body;
  for (const char letter : line) {
    const bool breaks = letter == ' ' && random.real() < share;
    body += breaks ? std::array{"\n", " \r\n", "\n\n\t"}[random.integer(0, 2)] : std::string(1, letter);
  }
  return body;
}

std::string splat_ply(int chunks, int splats) {
  std::string boxes;
  for (const char* name : {"min_x", "min_y", "min_z", "max_x", "max_y", "max_z", "min_r"}) {
    boxes += text("property float {}\n", name);
  }
  std::string bytes = ply_head("binary_little_endian",
                               text("element chunk {}\n{}element vertex {}\nproperty uint packed_position\n"
                                    "property uint packed_color\nelement sh {}\nproperty uchar f_rest_0\n",
                                    chunks, boxes, splats, splats));
  for (int i = 0; i < chunks; ++i) {
    const auto low = static_cast<float>(-100 * i);
    bytes += little<float>({low, 0, 10, low + 2047, 2046, 2057, 0});
  }
  for (uint32_t i = 0; i < static_cast<uint32_t>(splats); ++i) {
    bytes += little<uint32_t>({(2047 - i) << 21 | 3 * i << 11 | 7 * i, 0});
  }
  return bytes + std::string(splats, 's');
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
  check_refused("a.ply", two + "1 2 3\n4 5 6\n7 8 9\n", "line 11: more values");
  check_refused("a.ply", replaced(two, "float z", "float w"), "no field is named z");
  for (const char* format : {"ascii", "binary_little_endian"}) {
    check_refused("a.ply", ply_head(format, "element vertex 9000000000000000000\n" + kFloatAxes), "cut off");
  }
}

TEST_CASE("an ASCII PLY is read however its lines break") {
  Random random(3);
  for (int trial = 0; trial < 300; ++trial) {
    const AsciiMesh mesh = random_mesh(random, 20, trial % 4);
    const std::string file = mesh.head + broken_at_random(join(mesh.items, " "), random);
    CAPTURE(file);
    CHECK(points_of("a.ply", file) == mesh.points);
  }
}

TEST_CASE("an ASCII PLY that lost or gained a vertex's value or line is refused, however its lines break") {
  Random random(4);
  for (int trial = 0; trial < 600; ++trial) {
    AsciiMesh mesh = random_mesh(random, 8, trial % 5);
    std::string& item = mesh.items[random.integer(0, 7)];
    const std::array<std::string, 4> faults{item.substr(item.find(' ') + 1), text("{} 3", item), "",
                                            text("{0}\n{0}", item)};
    item = faults[trial % 4];
    const std::string body =
        trial % 3 == 0 ? join(mesh.items, "\n") : broken_at_random(join(mesh.items, " "), random);
    CAPTURE(body);
    check_refused("a.ply", mesh.head + body, "a.ply: ");
  }
}

TEST_CASE("PLY lines that are odd among regular ones are damage, even if their values add up") {
  std::vector<std::string> lines(12, "1 2 3");
  lines[2] = "1 2";
  lines[9] = "1 2 3 4";
  const std::string head = ply_head("ascii", "element vertex 12\n" + kFloatAxes);
  check_refused("a.ply", head + join(lines, "\n"), "line 11: fewer values");
  check_refused("a.ply", head + join(std::vector<std::string>(12, "1 2"), "\n"), "line 9: fewer values");
  check_refused("a.ply", head + join(std::vector<std::string>(12, "1 2 3 4"), "\n"), "line 9: more values");
}

TEST_CASE("compressed splats are unpacked from the box of their chunk") {
  const Positions points = points_of("a.compressed.ply", splat_ply(2, 290));
  REQUIRE(points.size() == 290);
  for (int i = 0; i < 290; ++i) {
    const double low = i < 256 ? 0 : -100;
    CHECK(points[i] == Point{low + 2047 - i, 6.0 * i, 10 + 7.0 * i});
  }
  check_every_cut_is_refused("a.ply", splat_ply(1, 2), 3);
  check_refused("a.ply", splat_ply(1, 257), "257 compressed splats need 2 chunks, not 1");
  check_refused("a.ply", replaced(splat_ply(1, 2), "max_y", "max_w"), "a chunk element with max_y");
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
