#include "core/file_claims.hpp"

#include "core/files.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace lb::test {
namespace {

namespace fs = std::filesystem;

std::string refusal_of(const fs::path& input, const fs::path& output, bool output_first = false) {
  return message_of([&] {
    FileClaims claims;
    if (output_first) claims.writes(output, "-o");
    claims.reads(input, "the cloud");
    if (!output_first) claims.writes(output, "-o");
  });
}

}  // namespace

TEST_CASE("a path is refused exactly if writing to it would change the input") {
  const std::vector<std::string> folders{"a", "b", "..", ".", "to_b", "missing/.."};
  const std::vector<std::string> files{"input", "input", "soft", "other"};
  Random random(1);
  int refusals = 0;
  for (int round = 0; round < 150; ++round) {
    const Scratch scratch;
    const fs::path home = scratch.path() / "x/x/x";  // deep enough for any walk to stay inside
    const fs::path input = scratch.write("x/x/x/a/input", "kept");
    scratch.write("x/x/x/a/b/other", "");
    fs::create_directory_symlink("a/b", home / "to_b");
    fs::create_symlink("../input", home / "a/b/soft");
    fs::path output = home;
    for (size_t steps = 1 + random.bits() % 3; steps > 0; --steps)
      output /= folders[random.bits() % folders.size()];
    output /= files[random.bits() % files.size()];
    INFO(output);
    const bool refused = contains(refusal_of(input, output, round % 2 == 0), "would replace an input");
    fs::create_directories(output.parent_path());
    std::ofstream(output) << "lost";
    CHECK(refused == (read_file(input, 100) == "lost"));
    refusals += refused ? 1 : 0;
  }
  CHECK(refusals >= 10);
}

TEST_CASE("hard links, and links to files that are yet to be made, are seen through") {
  const Scratch scratch;
  const fs::path input = scratch.write("input", ""), link = scratch.path() / "link";
  fs::create_hard_link(input, scratch.path() / "hard");
  CHECK(contains(refusal_of(input, scratch.path() / "hard"), "would replace an input: the cloud"));
  CHECK(contains(refusal_of("", "/proc/self/exe"), "this program"));

  fs::create_symlink("new/file", link);
  FileClaims claims;
  claims.writes(scratch.path() / "new/file", "-o");
  CHECK(contains(message_of([&] { claims.writes(link, "-o"); }), "another output"));
}

TEST_CASE("an output must be writable, and a device may be named twice") {
  const Scratch scratch;
  CHECK(contains(refusal_of("", scratch.path()), "a folder"));
  CHECK(contains(refusal_of("", scratch.write("file", "") / "inside"), "cannot write"));
  CHECK(refusal_of("/dev/null", "/dev/null").empty());
}

TEST_CASE("an ending that promises another format is refused") {
  const auto refusal = [](const char* name) { return message_of([&] { require_ending(name, {".json"}); }); };
  for (const char* name : {"r.json", "R.JSON", "r", "a.html/r", "r.txt", "r.json.2", "tmp.Xk3jQ9bmAz", "-"})
    CHECK(refusal(name).empty());
  for (const char* name : {"r.html", "r.CSV", "r.json.gz", "r.h5", "r.parquet"})
    CHECK(contains(refusal(name), "end the name in .json"));
}

}  // namespace lb::test
