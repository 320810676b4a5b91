#include <sys/resource.h>
#include <unistd.h>

#include <ctime>

#include "cloud/zip_samples.hpp"
#include "core/random.hpp"

namespace lb::test {
namespace {

const Positions kNpzPoints{{1.5, 2, 3}, {-4, 5.5, 6}};
const std::string kNpzArray = npy("'<f4'", "(2, 3)", little<float>({1.5, 2, 3, -4, 5.5, 6}));
const std::string kNpzColours = npy("'<f4'", "(2, 3)", little<float>({.1, .2, .3, .4, .5, .6}));
constexpr uint64_t kNpzMiB = 1 << 20;

std::string npz_of(const std::string& name, const std::string& other) {
  return zip_of({deflated_entry(other + ".npy", kNpzColours), deflated_entry(name + ".npy", kNpzArray)});
}

// An array's header and then `real` MiB of zeros, which the directory gives as `declared` MiB.
std::string npz_bomb(const std::string& type, const std::string& shape, uint64_t real, uint64_t declared) {
  const std::string header = npy(type, shape, ""), zeros = deflated_piece(std::string(kNpzMiB, '\0'));
  ZipEntry entry{"points.npy", deflated_piece(header), header.size() + declared * kNpzMiB, 1, Z_DEFLATED};
  for (uint64_t i = 0; i < real; ++i) entry.packed += zeros;
  entry.packed += deflated_piece("", Z_FINISH);
  return zip_of({entry});
}

// Lets the process map 32 MiB more than it has.
class AddressSpaceCap {
 public:
  AddressSpaceCap() {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit capped{pages * getpagesize() + 32 * kNpzMiB, before_.rlim_max};
    REQUIRE(setrlimit(RLIMIT_AS, &capped) == 0);
  }
  ~AddressSpaceCap() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

void check_refused_cheaply(const std::string& archive, const std::string& cause) {
  const AddressSpaceCap cap;
  const std::clock_t start = std::clock();
  check_refused("a.npz", archive, cause);
  CHECK(std::clock() - start < 2 * CLOCKS_PER_SEC);
}

}  // namespace

TEST_CASE("an .npz's only array is read, stored or deflated, with or without the end record of zip64") {
  for (const bool wide : {false, true}) {
    for (const auto pack : {stored_entry, deflated_entry}) {
      const std::string archive = zip_of({pack("arr_0.npy", kNpzArray), pack("notes.txt", "text")}, wide);
      CHECK(points_of("a.npz", archive) == kNpzPoints);
    }
  }
}

TEST_CASE("an array of many steps is unpacked whole, however well it packs") {
  std::vector<float> values(3 * 200'000);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 21) + .5F;
  const std::string array = npy("'<f4'", "(200000, 3)", little(values));
  const Positions expected = points_of("a.npy", array);
  for (const auto pack : {stored_entry, deflated_entry}) {
    CHECK((points_of("a.npz", zip_of({pack("a.npy", array)})) == expected));
  }
}

TEST_CASE("among several arrays, the one named as positions are is read, and named in a note") {
  for (const char* name : {"points", "XYZ", "coords", "coord", "positions", "vertices", "indices"}) {
    const FileCloud cloud = read_sample("a.npz", npz_of(name, "colors"));
    CHECK(cloud.positions == kNpzPoints);
    CHECK(contains(cloud.note, name));
  }
  CHECK(points_of("a.npz", npz_of("vertices", "indices")) == kNpzPoints);
}

TEST_CASE("`array` chooses where the names do not") {
  check_refused("a.npz", npz_of("a", "b\x1B"), "choose among \"b\\x1b\", \"a\" with `array`");
  check_refused("a.npz", npz_of("xyz", "points"), "more than one");
  const Scratch scratch;
  const std::filesystem::path file = scratch.write("a.npz", npz_of("mine", "points"));
  CHECK(read_cloud_file(file, {.array = "mine"}).positions == kNpzPoints);
  CHECK(contains(message_of([&] { read_cloud_file(file, {.array = "yours"}); }),
                 "`array` is \"yours\", but the arrays are \"points\", \"mine\""));
}

TEST_CASE("an .npz holds voxels if its chosen array does") {
  const Scratch scratch;
  const std::string cells = npy("'<i4'", "(2, 3)", little<int32_t>({1, 2, 3, 4, 5, 6}));
  const std::filesystem::path file = scratch.write(
      "a.npz", zip_of({stored_entry("points.npy", kNpzArray), stored_entry("cells.npy", cells)}));
  CHECK_FALSE(is_voxel_file(file, {}));
  CHECK(is_voxel_file(file, {.array = "cells"}));
}

TEST_CASE("an .npz gives each point's item, or where each item ends") {
  const auto batch_with = [](const std::string& name, const std::string& array) {
    return read_sample("a.npz", zip_of({stored_entry("pos.npy", kNpzArray), stored_entry(name, array)}))
        .batch;
  };
  CHECK(batch_with("batch.npy", npy("'<i8'", "(2,)", little<int64_t>({1, 0}))) == std::vector{1, 0});
  CHECK(batch_with("offset.npy", npy("'<i4'", "(3,)", little<int32_t>({1, 1, 2}))) == std::vector{0, 2});
  CHECK(batch_with("offset.npy", npy("'<f4'", "(3,)", little<float>({0, 0, 2}))).empty());
}

TEST_CASE("a faulty .npz is refused with its cause") {
  check_refused("a.npz", kNpzArray, "not a zip archive");
  check_refused("a.npz", zip_of({stored_entry("data.pkl", "\x80\2")}), "no .npy array");
  check_refused("a.npz", zip_of({stored_entry("a.npy", npy("'|O'", "()", "\x80\2"))}), "pickled");
  ZipEntry locked = stored_entry("a.npy", kNpzArray), bzip2 = locked;
  locked.flags = 1;
  bzip2.method = 12;
  check_refused("a.npz", zip_of({locked}), "encrypted");
  check_refused("a.npz", zip_of({bzip2}), "neither stored nor deflated");
  const std::string archive = npz_of("points", "colors");
  check_every_cut_is_refused("a.npz", archive.substr(0, archive.size() - 4), 2);
}

TEST_CASE("a changed bit in an .npz never changes its points") {
  Random random(2);
  for (const auto pack : {stored_entry, deflated_entry}) {
    const std::string archive = zip_of({pack("points.npy", kNpzArray)});
    for (size_t at = 0; at < archive.size(); ++at) {
      std::string damaged = archive;
      damaged[at] = static_cast<char>(damaged[at] ^ 1 << random.integer(0, 7));
      Positions points;
      const std::string message = message_of([&] { points = points_of("a.npz", damaged); });
      CAPTURE(at, message);
      CHECK((contains(message, "a.npz: ") || points == kNpzPoints));
    }
  }
}

TEST_CASE(
    "a zip that expands past a limit, or cannot keep its promise, is refused with little time and memory") {
  const auto rows_of = [](uint64_t mebibytes) {
    return "(" + std::to_string(mebibytes * kNpzMiB / 32) + ", 4)";
  };
  const auto bomb = [&](uint64_t in_header, uint64_t real, uint64_t declared) {
    return npz_bomb("'<f8'", rows_of(in_header), real, declared);
  };
  check_refused_cheaply(bomb(5000, 5000, 5000), "past the limit of 2147483648");
  check_refused_cheaply(bomb(5000, 5000, 1), "its header promises");
  check_refused_cheaply(bomb(1, 5000, 1), "checksum or size");
  check_refused_cheaply(bomb(64, 5000, 64), "checksum or size");
  check_refused_cheaply(bomb(1, 2000, 2000), "its header accounts for");
  check_refused_cheaply(bomb(2000, 1, 2000), "more than the packed bytes can hold");
  for (const char* shape : {"(268435456, 3)", "(3, 268435456)"}) {
    check_refused_cheaply(npz_bomb("'|i1'", shape, 768, 768), "268435456 points are more than the limit");
  }
  ZipEntry ends_early = deflated_entry("a.npy", npy("'<f8'", rows_of(1000), std::string(kNpzMiB, '\0')));
  ends_early.bytes += 999 * kNpzMiB;
  ends_early.packed.resize(kNpzMiB);
  check_refused_cheaply(zip_of({ends_early}), "does not unpack to the size");
}

}  // namespace lb::test
