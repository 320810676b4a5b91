#include "cloud/samples.hpp"
#include "core/npy.hpp"

namespace lb::test {

TEST_CASE("a .bin's columns go by its name unless they are given, and the choice is reported") {
  const std::string twenty = little(std::vector<float>(20, 1));
  CHECK(points_of("a.bin", twenty).size() == 5);
  CHECK(points_of("a.pcd.bin", twenty).size() == 4);
  CHECK(read_sample("a.pcd.bin", twenty, 10).positions.size() == 2);
  CHECK(contains(read_sample("a.pcd.bin", twenty).note, "5 float32 columns"));
  CHECK(points_of("a.bin", little<float>({1, 2, 3, 9, 4, 5, 6, 9})) == Positions{{1, 2, 3}, {4, 5, 6}});
  check_refused("a.pcd.bin", twenty.substr(0, 48), "48 bytes are not whole points of 5");
}

TEST_CASE(".npy points are read plain, column-major and by field name") {
  const Positions expected{{1, 2, 3}, {4, 5, 6}};
  const std::string plain = npy("'<f4'", "(2, 4)", little<float>({1, 2, 3, 9, 4, 5, 6, 9}));
  CHECK(points_of("a.npy", plain) == expected);
  CHECK(points_of("a.npy", npy("'>f8'", "(2, 3)", big<double>({1, 4, 2, 5, 3, 6}), "True")) == expected);
  const std::string fields = "[('tag', '<U1'), ('Z', '<f4'), ('n', '<f4', (2,)), ('y', '<f4'), ('x', '<f4')]";
  CHECK(points_of("a.npy", npy(fields, "(2,)", little<float>({0, 3, 0, 0, 2, 1, 0, 6, 0, 0, 5, 4}))) ==
        expected);
  check_every_cut_is_refused("a.npy", plain, 6);
  check_refused("a.npy", npy("'<f8'", "(1000000000000, 1000000000000)", ""), "cut off");
  check_refused("a.npy", npy("'|O'", "(2,)", ""), "pickled");
  check_refused("a.npy", npy("'<f4'", "(6, 100)", std::string(2400, '\0')), "transposed");
}

TEST_CASE("an .npy of integers holds voxels") {
  const FileCloud cloud =
      read_sample("a.npy", npy("'<i8'", "(2, 4)", little<int64_t>({2, -1, 5, 6, 0, 7, 8, 9})));
  CHECK(cloud.holds_voxels);
  CHECK(cloud.positions == Positions{{-1, 5, 6}, {7, 8, 9}});
  CHECK(cloud.batch == std::vector<int32_t>{2, 0});
  CHECK(cloud.batches == 3);
  check_refused("a.npy", npy("'<i4'", "(2, 4)", little<int32_t>({900, 1, 5, 0, 70, 7, 8, 1})), "comes last");
}

TEST_CASE("arrays come back row-major from any axis order, and as they were written") {
  const Scratch scratch;
  const std::string by_column = big<int16_t>({0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, -11});
  const std::vector<double> values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -11};
  CHECK(read_npy(scratch.write("f.npy", npy("'>i2'", "(2, 3, 2)", by_column, "True"))).values == values);
  for (const Element element :
       {Element::f16, Element::bf16, Element::f32, Element::f64, Element::i8, Element::i32}) {
    write_npy(scratch.path() / "a.npy", Tensor::from_values(element, {3, 4}, values));
    const NpyArray array = read_npy(scratch.path() / "a.npy");
    CHECK(array.shape == Shape{3, 4});
    CHECK(array.values == values);
  }
}

TEST_CASE("other files are refused by name") {
  check_refused("a.stl", "solid\n", "unknown format");
  check_refused("a.pth", "PK", "torch.load(\"in.pth\"), then numpy.save");
  check_refused("a.PT", "PK", "torch.load(\"in.pt\"), then numpy.save");
  check_refused("a.pkl", "\x80\4", "pickle.load");
  check_refused("a.e57", "ASTM-E57", "pdal translate in.e57");
  check_refused("a.bin", "version https://git-lfs.github.com/spec/v1\nsize 1234", "Git LFS");
  CHECK(contains(message_of([] { read_cloud_file("absent.ply"); }), "absent.ply: cannot read"));
}

TEST_CASE("scans are told from the files that often lie beside them") {
  for (const char* name :
       {"a.bin", "a.pcd.bin", "a.LAZ", "a.npy", "points3D.txt", "a.npz", "a.OBJ", "a.ptx"}) {
    CHECK(is_cloud_file_name(name));
    CHECK_FALSE(needs_converting(name));
  }
  for (const char* name : {"a.bin", "a.pcd.bin", "a.LAZ", "a.npy"}) CHECK(is_scan_file_name(name));
  for (const char* name : {"calib.npz", "mesh.obj", "kernel.ptx", "a.pth"})
    CHECK_FALSE(is_scan_file_name(name));
  for (const char* name : {"a.pth", "a.pt", "a.pkl", "a.e57"}) {
    CHECK(needs_converting(name));
    CHECK_FALSE(is_cloud_file_name(name));
  }
}

}  // namespace lb::test
