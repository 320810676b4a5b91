#include "run/provenance.hpp"

#include "cloud/source_file.hpp"
#include "core/random.hpp"
#include "support/desk.hpp"

namespace lb::test {
namespace {

using Labels = std::map<std::string, std::string>;

constexpr const char* kStreetSweep =
    R"({"clouds": {"street": {"generate": "street", "size": 200, "voxel": 1}},
    "cases": [{"cloud": "street", "op": "conv", "channels": [2, 4], "variants": "right"}]})";

ResultFile stored(const Desk& desk, const std::string& name = "r.json") {
  return read_result_file(desk.path() / name);
}

}  // namespace

TEST_CASE("a label's key ends at its first equals sign") {
  CHECK(run::parse_labels({"flags=-DA=1 -DB=2", "tag=", "größe=a,\"b\"\n"}) ==
        Labels{{"flags", "-DA=1 -DB=2"}, {"tag", ""}, {"größe", "a,\"b\"\n"}});
  CHECK(run::parse_labels({std::string(200, 'k') + "=" + std::string(4000, 'v')}).size() == 1);
}

TEST_CASE("a bad label is refused before any work") {
  std::string many;
  for (int i = 0; i <= 100; ++i) many += text(" --label k{}=v", i);
  const Labels causes{{"--label main", "expected KEY=VALUE"},
                      {"--label =main", "the key is empty"},
                      {"--label ' =main'", "the key is empty"},
                      {"--label a=1 --label a=1", "\"a\" is given twice"},
                      {"--label 'author=Ren\xE9'", "not UTF-8"},
                      {"--label " + std::string(201, 'k') + "=v", "limit of 200"},
                      {"--label k=" + std::string(4001, 'v'), "limit of 4000"},
                      {many, "limit of 100"}};
  Desk desk;
  for (const auto& [options, cause] : causes) check_refused(desk.run(options + " -o r.json"), cause);
  check_refused(desk.run("--dry-run --label main"), "KEY=VALUE");
  check_refused(desk.type(Desk::tool("tune sweep.json -o r.json --label main")), "KEY=VALUE");
  CHECK(!desk.has("r.json.journal"));
}

TEST_CASE("any label is either refused or read back as it was typed") {
  const std::vector<std::string> pieces{"a",    "=",    "\"",           "\\", "\n", "é",
                                        "\xC3", "\xFF", "\xED\xA0\x80", "€",  "/"};
  const Scratch scratch;
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string typed = "k=";
    for (int64_t left = random.integer(0, 4); left > 0; --left)
      typed.insert(random.integer(0, 1) == 0 ? 0 : typed.size(),
                   pieces[random.integer(0, std::ssize(pieces) - 1)]);
    ResultFile file;
    if (!message_of([&] { file.environment.labels = run::parse_labels({typed}); }).empty()) continue;
    const Labels read = read_result_file(scratch.write("r.json", result_file_text(file))).environment.labels;
    REQUIRE(read.size() == 1);
    CHECK(read.begin()->first + "=" + read.begin()->second == typed);
    ++accepted;
  }
  CHECK(accepted > 50);
}

TEST_CASE("a source has its name, and a digest of its contents if it can be read") {
  const Scratch scratch;
  Environment environment;
  run::add_sources(environment,
                   {scratch.write("a/k.so", "one"), scratch.write("b/k.so", "two"), "slower", "/absent/x.so"},
                   scratch.write("t.json", "one"));
  const std::vector<SourceFile>& plugins = environment.plugins;
  REQUIRE(plugins.size() == 4);
  CHECK(plugins[0].name == "k.so");
  CHECK(plugins[0].digest != plugins[1].digest);
  CHECK((plugins[2] == SourceFile{"slower", ""}));
  CHECK((plugins[3] == SourceFile{"x.so", ""}));
  CHECK((environment.tuning == SourceFile{"t.json", plugins[0].digest}));
}

TEST_CASE("a run and a table say what was measured, and nothing of where") {
  std::vector<std::string> sweep_digests;
  for (int place = 0; place < 2; ++place) {
    Desk desk;
    const std::string folder = desk.path();
    desk.write("sweep.json", kStreetSweep);
    const std::vector<SourceFile> scans{source_file(desk.write("scans/a.xyz", "0 0 0\n1 0 0\n")),
                                        source_file(desk.write("scans/b\x1b.xyz", "0 0 0\n0 5 0\n"))};
    const std::string options =
        text("'{0}/sweep.json' --device cpu --scans '{0}/scans' --plugin '{1}' --max-time 0 ", folder,
             plugin_path("faulty_cpu"));
    const std::string line = "The cloud street is read from a.xyz, b\\x1b.xyz\n";
    for (const std::string& command :
         {"tune " + options + "--label by=tune -o t.json", "run " + options + "--dry-run",
          "run " + options +
              text("--tuning '{}/t.json' --label commit=a=b --label branch=main -o r.json", folder)}) {
      desk.succeeds(command);
      CHECK(contains(desk.read(".out"), line));
    }

    const ResultFile file = stored(desk);
    const SourceFile plugin = source_file(plugin_path("faulty_cpu"));
    CHECK(file.environment.labels == Labels{{"branch", "main"}, {"commit", "a=b"}});
    CHECK((file.environment.plugins == std::vector{plugin}));
    CHECK((file.environment.tuning == source_file(desk.path() / "t.json")));
    CHECK((file.clouds.at("street").files == scans));
    CHECK(file.results.at(0).id == "street/conv/k3/c2/fp32/forward/auto");
    CHECK(contains(desk.read("t.json"), R"("labels":{"by":"tune"})"));
    CHECK(contains(desk.read("t.json"),
                   text(R"([{{"name":"libfaulty_cpu.so","digest":"{}"}}])", plugin.digest)));
    for (const char* name : {"r.json", "t.json"}) {
      CHECK(!contains(desk.read(name), desk.path().filename()));
      CHECK(!contains(desk.read(name), "\"/"));
    }
    sweep_digests.push_back(file.sweep_digest);
  }
  CHECK(sweep_digests[0] == sweep_digests[1]);
}

TEST_CASE("a generated cloud has no files, and a long list of them is stored whole") {
  Desk desk;
  desk.write("sweep.json", kStreetSweep);
  CHECK(!contains(desk.run("--check-only -o r.json").out, "is read from"));
  CHECK(stored(desk).clouds.at("street").files.empty());

  for (int i = 0; i < 10; ++i) desk.write(text("{}.xyz", i), "0 0 0\n");
  CHECK(contains(desk.run("--check-only --scans '*.xyz' -o r.json").out, "6.xyz, 7.xyz and 2 more\n"));
  CHECK(stored(desk).clouds.at("street").files.size() == 10);
}

TEST_CASE("a resumed run takes the labels of the command that finishes it") {
  Desk desk;
  desk.write("sweep.json", conv_sweep("[1, 2]"));
  desk.write("hold-2", "");
  const std::string options = "--variants held --check-only --resume -o r.json --label job=";
  desk.start(Desk::run_line(options + "71"));
  REQUIRE(eventually([&] { return contains(desk.read(".err"), "holding"); }));
  desk.send(SIGKILL);
  desk.finish();
  std::filesystem::remove(desk.path() / "hold-2");
  CHECK(contains(desk.run(options + "72").err, "holds 1 results"));
  CHECK(stored(desk).environment.labels == Labels{{"job", "72"}});
}

TEST_CASE("shards merge with their own labels, but not with other plug-ins, tables or files") {
  Desk desk;
  desk.write("sweep.json", kStreetSweep);
  desk.write("a.xyz", "0 0 0\n");
  const std::string shard = "--check-only --scans a.xyz --label commit=abc --shard ";
  REQUIRE(desk.run(shard + "0/2 --label job=71 -o 0.json").status == 0);
  REQUIRE(desk.run(shard + "1/2 --label job=72 --label retry=1 -o 1.json").status == 0);
  const ResultFile second = stored(desk, "1.json");
  const auto merged = [&](const std::function<void(ResultFile&)>& change) {
    ResultFile changed = second;
    change(changed);
    write_result_file(desk.path() / "1.json", changed);
    return desk.type(Desk::tool("merge 1.json 0.json -o r.json"));
  };

  REQUIRE(merged([](ResultFile& file) {
            file.environment.plugins.at(0).name = "renamed.so";
            file.results.at(0).reason = "lacks /opt/mine/k.so";
          }).status == 0);
  const ResultFile whole = stored(desk);
  CHECK(whole.environment.labels == Labels{{"commit", "abc"}, {"job", "71, 72"}, {"retry", "1"}});
  CHECK((whole.environment.plugins == second.environment.plugins));
  CHECK((whole.clouds.at("street").files == second.clouds.at("street").files));
  CHECK(whole.results.at(1).reason == "lacks k.so");

  check_refused(merged([](ResultFile& file) { file.environment.plugins.at(0).digest = "12"; }),
                "another plug-in: libfaulty_cpu.so (12) against libfaulty_cpu.so (");
  check_refused(merged([](ResultFile& file) {
                  file.environment.tuning = {"t.json", "34"};
                }),
                "another tuning table: t.json (34) against none");
  check_refused(merged([](ResultFile& file) { file.clouds.at("street").files.at(0).digest = "56"; }),
                "its cloud street is read from another file: a.xyz (56)");
}

}  // namespace lb::test
