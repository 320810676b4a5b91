#include "run/machine_names.hpp"

#include "core/random.hpp"
#include "support/desk.hpp"

namespace lb::test {

using run::without_machine_names;

TEST_CASE("a message loses its folders, URLs and host") {
  const std::map<std::string, std::string> cleaned{
      {"/home/ann/k.cu:12: failed", "k.cu:12: failed"},
      {"No such file: '/home/Ann Lee (old)/w 2.pt'", "No such file: 'w 2.pt'"},
      {"name 'x' from 'm' (/opt/env/m/__init__.py). Traceback", "name 'x' from 'm' (__init__.py). Traceback"},
      {"PATH=/opt/a/bin:/opt/b/sbin/, and /k.cu", "PATH=bin:sbin, and k.cu"},
      {"file:///srv/x/w.pt", "file:w.pt"},
      {"see https://builder:80/a/b for more", "see https://... for more"},
      {"node7:/scratch/ann/x: full", "<host>:x: full"},
      {"[node7.lab-2.example:41] on node7.", "[<host>:41] on <host>."}};
  for (const auto& [message, wanted] : cleaned) {
    CHECK(without_machine_names(message, "node7.lab-2.example") == wanted);
    CHECK(without_machine_names(wanted, "node7") == wanted);
  }
}

TEST_CASE("ids, fractions and relative paths stay as they are") {
  for (const char* message : {"café/conv/k3/c4/fp32/forward", "in/groups is 3 / 4, or rows /8", "a // b /",
                              "../kernels/k.cu", "'*/forward'", "node70 and anode7", ""}) {
    CHECK(without_machine_names(message, "node7") == message);
  }
}

TEST_CASE("a path on this disk is cut whatever its folders are called and whatever surrounds it") {
  const std::vector<std::string> folders{"ann", "Ann Lee", "a (2)", "it's", "a:b", "é", "[x]", "7"};
  const std::vector<std::pair<std::string, std::string>> frames{
      {"", ""}, {"-I", " -O3"}, {"'", "'"}, {"‘", "’"}, {"\x1b[1m", ":3:"}, {"\\n", ", a/b"}, {"(", ")"}};
  const Scratch scratch;
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    std::string name;
    for (int64_t depth = random.integer(0, 3); depth > 0; --depth)
      name += folders[random.integer(0, std::ssize(folders) - 1)] + "/";
    const std::string path = scratch.write(name + "k.cu", "");
    const auto& [before, after] = frames[random.integer(0, std::ssize(frames) - 1)];
    CHECK(without_machine_names(text("{}{}{}", before, path, after), "node7") ==
          text("{}k.cu{}", before, after));
  }
}

TEST_CASE("a plug-in's message is shown whole, and stored without the machine's names") {
  const std::string command =
      GENERATE("run sweep.json --check-only",
               "run sweep.json --check-only --variants told_refusal --in-process", "conform");
  Desk desk;
  const Ended ended = desk.type(
      "export TOLD=\"$(uname -n) lacks $PWD/k.cu\" && " +
      Desk::tool(text("{} --device cpu --plugin '{}' --max-failures 0 -o r.json{}", command,
                      plugin_path("telling"), command == "conform" ? " --variants told_refusal" : "")));
  INFO(command << '\n' << ended.err);
  const std::string file = desk.read("r.json");
  CHECK(contains(file, "<host> lacks k.cu"));
  CHECK(!contains(file, desk.path().filename()));
  CHECK(contains(file, R"("name":"libtelling.so")"));
  if (contains(file, "crashed")) CHECK(contains(ended.err, desk.path().filename() / "k.cu"));
}

}  // namespace lb::test
