// Files that do not say what their numbers mean: each gives the right cloud, or names the setting that
// decides.
#include <cmath>
#include <functional>
#include <map>

#include "cloud/generators.hpp"
#include "cloud/inspection.hpp"
#include "cloud/samples.hpp"
#include "cloud/voxelise.hpp"
#include "core/npy.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace lb::test {
namespace {

using Row = std::vector<double>;
using Table = std::vector<Row>;

// Rounded so that every type here holds them exactly.
Positions room(Random& random, int count) {
  Positions points(count);
  for (Point& point : points) {
    const Point size{6, 4.5, 2.75};
    const auto wall = random.integer(0, 2);
    for (int axis = 0; axis < 3; ++axis) {
      const double share = axis == wall ? std::round(random.real()) : random.real();
      point[axis] = round_to(Element::f16, share * size[axis] + random.real(-0.02, 0.02));
    }
  }
  return points;
}

Positions street(Random& random, int count) {
  Positions points = street_scan(count, random.bits());
  for (Point& point : points) {
    for (double& value : point) value = round_to(Element::f16, value);
  }
  return points;
}

// i: an intensity, c: a colour, r: a ring, n: a normal, 0: zero, b: one of two items, #: the row's number.
Table with_fields(const Positions& points, const std::string& letters, Random& random) {
  Table table;
  for (const Point& point : points) {
    const auto row = static_cast<double>(table.size());
    const std::map<char, double> fixed{{'x', point[0]},
                                       {'y', point[1]},
                                       {'z', point[2]},
                                       {'0', 0},
                                       {'#', row + 1},
                                       {'r', std::fmod(row, 32)},
                                       {'b', 2 * table.size() / points.size()}};
    Row& values = table.emplace_back();
    for (const char letter : letters) {
      values.push_back(fixed.contains(letter) ? fixed.at(letter)
                       : letter == 'c'        ? static_cast<double>(random.integer(0, 255))
                                              : random.real(letter == 'n' ? -1 : 0, 1));
    }
  }
  return table;
}

Tensor tensor_of(const Table& table, Element element) {
  Row values;
  for (const Row& row : table) values.insert(values.end(), row.begin(), row.end());
  return Tensor::from_values(element, {std::ssize(table), std::ssize(table[0])}, values);
}

std::string bytes_of(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), tensor.size() * size_of(tensor.element())};
}

std::string text_of(const Table& table, const char* separator = " ") {
  std::string lines;
  for (const Row& row : table) {
    std::vector<std::string> cells;
    for (const double value : row) cells.push_back(text("{}", value));
    lines += join(cells, separator) + '\n';
  }
  return lines;
}

FileCloud read_as(const std::string& name, const std::string& bytes,
                  const std::vector<std::string>& settings = {}) {
  const Scratch scratch;
  return read_cloud_file(scratch.write(name, bytes), parse_reading(settings));
}

// Two rooms, as cells from 0 up, one after the other.
Positions cells(Random& random) {
  Positions points = room(random, 600);
  for (Point& point : points) {
    for (double& value : point) value = std::floor(8 * value) + 1;
  }
  return points;
}

void check_two_items(const FileCloud& cloud, const Positions& points) {
  CHECK(cloud.positions == points);
  CHECK(cloud.batches == 2);
  CHECK(std::ranges::count(cloud.batch, 1) == std::ssize(points) / 2);
}

}  // namespace

TEST_CASE("a .bin's numbers show its columns and its type") {
  Random random(GENERATE(1, 2, 3));
  const Positions points = GENERATE(false, true) ? room(random, 1200) : street(random, 2400);
  for (const char* fields :
       {"xyz", "xyzi", "xyz0", "xyzc", "xyzcr", "xyzi0", "xyzccc", "xyzii0c", "xyzcccnnn"}) {
    for (const Element element : {Element::f32, Element::f64}) {
      CAPTURE(fields, size_of(element));
      const FileCloud cloud =
          read_as("a.bin", bytes_of(tensor_of(with_fields(points, fields, random), element)));
      CHECK((cloud.positions == points));
      CHECK(contains(cloud.note, text("{} float{} columns", strlen(fields), 8 * size_of(element))));
    }
  }
  CHECK(
      (points_of("a.bin", bytes_of(tensor_of(with_fields(points, "xyzi", random), Element::f16))) == points));

  const std::string eight = bytes_of(tensor_of(with_fields(points, "xyzccccc", random), Element::f32));
  check_refused("a.bin", eight, "4 or 8 columns; set `columns`");
  CHECK((read_as("a.bin", eight, {"columns=8"}).positions == points));
}

TEST_CASE("beams that take turns are not taken for more columns") {
  Random random(4);
  const int beams = GENERATE(2, 3, 4, 16);
  Positions points;
  for (int step = 0; step < 600; ++step) {
    for (int beam = 0; beam < beams; ++beam) {
      const double reach = beam % 2 == 0 ? 3 : random.real(20, 60), turn = step * 0.0105;
      points.push_back({round_to(Element::f32, reach * std::cos(turn)),
                        round_to(Element::f32, reach * std::sin(turn)), beam - 1.5});
    }
  }
  CHECK(
      (points_of("a.bin", bytes_of(tensor_of(with_fields(points, "xyzi", random), Element::f32))) == points));
}

TEST_CASE("a .bin of other things than reals is refused until its type is given") {
  Random random(5);
  std::vector<uint64_t> bits(1024);
  for (uint64_t& word : bits) word = random.bits() & random.bits();
  check_refused("a.bin", little(bits), "not float32 points");
  const Positions voxels = cells(random);
  const std::string integers = bytes_of(tensor_of(with_fields(voxels, "bxyz", random), Element::i32));
  check_refused("a.bin", integers, "set `type`");
  check_two_items(read_as("a.bin", integers, {"type=int32"}), voxels);
}

TEST_CASE("a batch column is found first or last, in arrays and in tables") {
  Random random(GENERATE(1, 2, 3));
  const Positions points = street(random, 800), voxels = cells(random);
  for (const char* fields : {"bxyz", "bxyzi"}) {
    const Table table = with_fields(points, fields, random);
    check_two_items(read_as("a.npy", npy_bytes(tensor_of(table, Element::f32))), points);
    check_two_items(read_as("a.txt", text_of(table)), points);
  }
  for (const char* fields : {"bxyz", "xyzb"}) {
    const Table table = with_fields(voxels, fields, random);
    for (const FileCloud& cloud : {read_as("a.npy", npy_bytes(tensor_of(table, Element::i32))),
                                   read_as("a.npy", npy_bytes(tensor_of(table, Element::f32))),
                                   read_as("a.csv", text_of(table, ","))}) {
      check_two_items(cloud, voxels);
      CHECK(cloud.holds_voxels);
    }
  }
  check_two_items(read_as("a.csv", "z,batch_idx,y,x\n" + text_of(with_fields(voxels, "zbyx", random), ",")),
                  voxels);

  const std::string one_item = npy_bytes(tensor_of(with_fields(voxels, "xyz0", random), Element::i32));
  check_refused("a.npy", one_item, "set `fields`");
  CHECK(read_as("a.npy", one_item, {"fields=x,y,z,batch"}).positions == voxels);
  check_two_items(read_as("a.npy", npy_bytes(tensor_of(with_fields(voxels, "bzyx", random), Element::i32)),
                          {"fields=batch, Z, y, x"}),
                  voxels);
}

TEST_CASE("points that only happen to be whole keep their columns") {
  Positions lattice;
  for (int cell = 0; cell < 1000; ++cell)
    lattice.push_back({std::floor(cell / 100.0), std::floor(cell % 100 / 10.0), cell % 10 * 1.0});
  Random random(6);
  for (const char* fields : {"xyz0", "xyzc", "xyzi", "xyzccc"}) {
    const Table table = with_fields(lattice, fields, random);
    CHECK((points_of("a.npy", npy_bytes(tensor_of(table, Element::f32))) == lattice));
    CHECK((points_of("a.xyz", text_of(table)) == lattice));
  }
}

TEST_CASE("whole millimetres are points, and a label is no axis") {
  Random random(9);
  Positions millimetres = street(random, 2000);
  for (Point& point : millimetres) {
    for (double& value : point) value = std::round(1000 * value + random.real(0, 50));
  }
  CHECK_FALSE(read_as("a.xyz", text_of(with_fields(millimetres, "xyz", random))).holds_voxels);

  Table labelled;
  for (int cell = 0; cell < 40 * 40; ++cell) {
    labelled.push_back(
        {std::floor(cell / 40.0), cell % 40 * 1.0, cell % 7 * 1.0, 1.0 * random.integer(1, 16)});
  }
  const std::string bytes = npy_bytes(tensor_of(labelled, Element::i32));
  check_refused("a.npy", bytes, "set `fields`");
  CHECK(read_as("a.npy", bytes, {"fields=x,y,z"}).batches == 1);
}

TEST_CASE("a large batch of thin items keeps its index first") {
  Random random(10);
  Table rows;
  for (int cell = 0; cell < 32 * 25 * 22 * 2; ++cell) {
    const std::array place{cell / 1100, cell / 44 % 25, cell / 2 % 22, cell % 2};
    if (random.real() < 0.3) rows.emplace_back(place.begin(), place.end());
  }
  CHECK(read_as("a.npy", npy_bytes(tensor_of(rows, Element::i32))).batches == 32);
}

TEST_CASE("rows that are sorted by z are never taken to end in their batch index") {
  Random random(12);
  Table rows;
  for (int cell = 0; cell < 8 * 8 * 8 * 32; ++cell) {
    const std::array place{cell % 32, cell / 32 % 8, cell / 256 % 8, cell / 2048};
    if (random.real() < 0.1) rows.emplace_back(place.begin(), place.end());
  }
  check_refused("a.npy", npy_bytes(tensor_of(rows, Element::i32)), "set `fields`");
}

TEST_CASE("a transposed table or .bin is refused") {
  Random random(11);
  const Positions points = room(random, 1000);
  const Table rows = with_fields(points, "xyzc", random);
  Table columns(4);
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) columns[i].push_back(row[i]);
  }
  check_refused("a.csv", text_of(columns, ","), "transposed");
  const std::string bytes = bytes_of(tensor_of(columns, Element::f32));
  check_refused("a.bin", bytes, "channels_first");
  CHECK((read_as("a.bin", bytes, {"columns=4", "layout=channels_first"}).positions == points));
}

TEST_CASE("an array's shape shows channels first, and its values a dense grid") {
  Random random(7);
  const Positions points = street(random, 2048);
  Row by_channel;
  for (int axis = 0; axis < 3; ++axis) {
    for (const Point& point : points) by_channel.push_back(point[axis]);
  }
  for (const Shape& shape : {Shape{3, 2048}, Shape{3, 16, 128}, Shape{1, 3, 2048}}) {
    CHECK((points_of("a.npy", npy_bytes(Tensor::from_values(Element::f32, shape, by_channel))) == points));
  }
  by_channel.resize(5 * points.size(), 0.5);
  const std::string five = npy_bytes(Tensor::from_values(Element::f32, {5, 16, 128}, by_channel));
  check_refused("a.npy", five, "set `layout`");
  CHECK((read_as("a.npy", five, {"layout=channels_first"}).positions == points));
  const Tensor rows = tensor_of(with_fields(points, "xyzi", random), Element::f32);
  CHECK((points_of("a.npy", npy("'<f4'", "(16, 128, 4)", bytes_of(rows))) == points));

  std::string grid(size_t{6} * 7 * 8, '\0');
  grid[(1 * 7 + 2) * 8 + 3] = 1;
  CHECK(points_of("a.npy", npy("'|b1'", "(6, 7, 8)", grid)) == Positions{{1, 2, 3}});
  CHECK(points_of("a.npy", npy("'|b1'", "(8, 7, 6)", grid, "True")) == Positions{{3, 2, 1}});
  check_refused("a.npy", npy("'|b1'", "(42, 8)", grid), "mask");
  std::string labels(size_t{16} * 16 * 16, '\0');
  labels[17] = 9;
  check_refused("a.npy", npy("'|u1'", "(16, 16, 16)", labels), "dense grid");
  CHECK(read_as("a.npy", npy("'|u1'", "(16, 16, 16)", labels), {"layout=grid"}).positions ==
        Positions{{0, 1, 1}});
}

TEST_CASE("a table's numbered header, index and totals are no part of the cloud") {
  Random random(GENERATE(1, 2, 3));
  const Positions points = room(random, 20);
  const std::string plain = text_of(with_fields(points, "xyz", random), ",");
  const Table indexed = with_fields(points, "#xyz", random);
  Row sums(4);
  for (const Row& row : indexed) std::ranges::transform(row, sums, sums.begin(), std::plus());
  const std::string total = text("{:.3f},{:.3f},{:.3f}\n", sums[1], sums[2], sums[3]);
  for (const std::string& table :
       {"0,1,2\n" + plain, ",0,1,2\n" + text_of(indexed, ","), "Unnamed: 0,0,1,2\n" + text_of(indexed, ","),
        "0,1,2,3\n" + text_of(indexed, ","), ",1,2,3\n" + text_of(indexed, ","),
        "\t0\t1\t2\n" + text_of(indexed, "\t"), " a b c\n" + text_of(indexed), text_of(indexed),
        "# id px py pz\n" + text_of(indexed), "# id a b c\n" + text_of(indexed), plain + total,
        "name,x,y,z\n" + text_of(indexed, ",") + "Grand Total," + total,
        "name,x,y,z\n" + text_of(indexed, ",") + "Total," + total}) {
    CAPTURE(table.substr(0, 60));
    CHECK(points_of("a.csv", table) == points);
  }
  CHECK(points_of("a.xyz", "0 1 2\n3 4 5\n") == Positions{{0, 1, 2}, {3, 4, 5}});
  CHECK(read_as("a.csv", "id,a,b,c\n7,1,2,3\n", {"fields=_,z,y,x"}).positions == Positions{{3, 2, 1}});

  const Positions voxels = cells(random);
  const std::string whole = "0,1,2\n" + text_of(with_fields(voxels, "xyz", random), ",");
  check_refused("a.csv", whole, "set `header`");
  CHECK(read_as("a.csv", whole, {"header=true"}).positions == voxels);
  CHECK(read_as("a.csv", whole, {"header=false"}).positions.size() == voxels.size() + 1);
  check_refused("a.txt", std::string("1 2 3\n4 5") + '\0' + " 6\n", "line 2: a NUL");
}

TEST_CASE("coordinates that are all multiples of a stride are told, and can be divided") {
  Random random(8);
  const Positions voxels = cells(random);
  const auto [stride, typed] = GENERATE(table<Point, std::string>({{{4, 4, 4}, "4"}, {{2, 2, 1}, "2x2x1"}}));
  Positions coarse = voxels;
  for (Point& point : coarse) std::ranges::transform(point, stride, point.begin(), std::multiplies());
  const Scratch scratch;
  const auto file =
      scratch.write("a.npy", npy_bytes(tensor_of(with_fields(coarse, "bxyz", random), Element::i32)));
  CHECK(contains(inspect_cloud(file, {}, {}).warnings.at(0), "`tensor_stride` to " + typed + " "));
  std::string notes;
  load_rows({.files = {file}}, [&](const std::string& note) { notes += note; });
  CHECK(contains(notes, "stride " + typed + ","));
  const FileReading divided = parse_reading({"tensor_stride=" + typed});
  CHECK((read_cloud_file(file, divided).positions == voxels));
  CHECK(inspect_cloud(file, {}, divided).warnings.empty());
  CHECK(inspect_cloud(file, {}, parse_reading({"tensor_stride=1"})).warnings.empty());
  CHECK(contains(message_of([&] { read_cloud_file(file, parse_reading({"tensor_stride=8"})); }),
                 "no multiple"));
}

TEST_CASE("a scene's folder gives its positions alone, and a folder of scans them all") {
  const Scratch scratch;
  const auto found = [&](const std::string& entry) {
    std::vector<std::string> names;
    for (const auto& file : expand_cloud_files({entry}, scratch.path()))
      names.push_back(file.lexically_relative(scratch.path()));
    return join(names, " ");
  };
  for (const char* name :
       {"a/coord", "a/color", "a/normal", "a/segment20", "b/coord", "b/strength", "c/s0_vert",
        "c/s0_sem_label", "c/s1_vert", "d/0", "d/1", "e/points", "e/curvature"}) {
    scratch.write(text("{}.npy", name), npy("'<f4'", "(1, 3)", little<float>({1, 2, 3})));
  }
  for (const char* name :
       {"d/calib.npz", "d/mesh.obj", "f/0.npz", "f/0.pth", "g/0.pth", "h/points3D.txt", "h/images.txt"})
    scratch.write(name, "");
  for (const char* name : {"i/scan.npy", "i/colors.npy", "j/chair_pc.npy"})
    scratch.write(name, npy("'<f4'", "(1, 3)", little<float>({1, 2, 3})));
  scratch.write("j/table_with_normals.npy", npy("'<f4'", "(1, 6)", little<float>({1, 2, 3, 0, 0, 1})));
  CHECK(contains(message_of([&] { found("i"); }), "scan.npy alone"));
  CHECK(found("j") == "j/chair_pc.npy j/table_with_normals.npy");
  CHECK(found("[fg]/*") == "f/0.npz");
  CHECK(found("g") == "g/0.pth");
  CHECK(found("h") == "h/points3D.txt");
  CHECK(found("a") == "a/coord.npy");
  CHECK(found("[ab]/*.npy") == "a/coord.npy b/coord.npy");
  CHECK(found("c") == "c/s0_vert.npy c/s1_vert.npy");
  CHECK(found("d") == "d/0.npy d/1.npy");
  CHECK(found("a/color.npy") == "a/color.npy");
  CHECK(contains(message_of([&] { found("e"); }), "points.npy alone"));
}

TEST_CASE("settings come back as they were typed, and bad ones are named") {
  const std::vector<std::string> all{"columns=6", "type=float64", "fields=batch,_,z,y,x", "layout=grid",
                                     "array=a=b", "header=false", "tensor_stride=2x2x1"};
  CHECK(parse_reading(all).settings() == all);
  for (const std::string bad :
       {"columns=2", "columns", "type=double", "fields=x,y", "fields=x,y,z,w", "fields=x,,y,z",
        "fields=x,x,y,z", "layout=", "header=1", "tensor_stride=0", "tensor_stride=2x2", "column=4"}) {
    CHECK(contains(message_of([&] { parse_reading({bad}); }), bad.substr(0, bad.find('='))));
  }
}

}  // namespace lb::test
