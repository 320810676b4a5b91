#include "support/desk.hpp"
#include "sweep/case_folder.hpp"

namespace lb::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCpuRun = "run sweep.json --device cpu --check-only";
constexpr const char* kCpuTune = "tune sweep.json --device cpu --max-time 0";
constexpr const char* kCpuGate =
    "gate sweep.json --device cpu --max-time 0 --min-samples 1 --min-effect-us 1e9";

std::string cloud_sweep(const std::string& file) {
  return text(
      R"({{"clouds": {{"ball": {{"files": "{}"}}}}, "cases": [{{"cloud": "ball", "op": "conv", "channels": 4}}]}})",
      file);
}

// Gives the folder.
std::string save_lost_edge(Desk& desk, const std::string& options = "") {
  return line_after(desk.run("--variants lost_edge --check-only " + options).err, "lost_edge/default as ");
}

}  // namespace

TEST_CASE("no command replaces one of its inputs, under any name") {
  Desk desk;
  desk.succeeds("generate shell --resolution 8 -o ball.npy");
  desk.write("sweep.json", cloud_sweep("ball.npy"));
  desk.succeeds(text("{} -o table.json", kCpuTune));
  desk.succeeds(text("{} --shard 0/1 -o runs/0.json", kCpuRun));
  desk.write("waivers.json", R"({"version": 1, "waivers": []})");
  desk.write("plugin.so", "a library");
  desk.write("scan.bin", "a scan");
  desk.write("bin/other", "a program");

  std::vector<std::pair<std::string, std::string>> uses{
      {"merge runs/0.json", "runs/0.json"},
      {"report --format bencher runs/0.json", "runs/0.json"},
      {"export table.json", "table.json"},
      {"compare runs runs", "runs/0.json"},
      {"compare runs runs --waivers waivers.json", "waivers.json"},
      {"run second --scans scan.bin", "scan.bin"},
      {text("{} --base other", kCpuGate), "bin/other"},
      {text("{} --base other --base-plugin plugin.so", kCpuGate), "plugin.so"},
      {text("{} --calibrate --new bin/other", kCpuGate), "bin/other"},
      {text("{} --calibrate --new-tuning table.json", kCpuGate), "table.json"}};
  for (const std::string& command :
       {text("{}", kCpuRun), text("{}", kCpuTune), text("{} --calibrate", kCpuGate)}) {
    for (const char* input : {"sweep.json", "ball.npy", "plugin.so", "table.json"})
      uses.emplace_back(command + " --plugin plugin.so --tuning table.json", input);
  }
  for (const auto& [command, input] : uses) {
    const std::string before = desk.read(input);
    fs::create_symlink(input, desk.path() / "soft");
    fs::create_hard_link(desk.path() / input, desk.path() / "hard");
    for (const std::string& output : {input, "absent/../" + input, text("soft"), text("hard")}) {
      INFO(command << " -o " << output);
      check_refused(desk.type("PATH=bin:$PATH && " + Desk::tool(text("{} -o {}", command, output))),
                    "would replace an input");
      CHECK(desk.read(input) == before);
    }
    for (const char* link : {"soft", "hard"}) fs::remove(desk.path() / link);
  }
  CHECK(!desk.has("absent"));
}

TEST_CASE("a journal, a folder of failures and a second verdict are outputs too") {
  Desk desk;
  fs::create_symlink("sweep.json", desk.path() / "r.json.journal");
  for (const char* command : {kCpuRun, kCpuTune})
    check_refused(desk.type(Desk::tool(text("{} -o r.json", command))), "journal: would replace an input");
  check_refused(desk.run("--failures sweep.json"), "would replace an input");
  check_refused(desk.run("-o kept --failures ./kept"), "another output");
  check_refused(desk.type(Desk::tool(text("{} --calibrate -o v.md -o ./v.md", kCpuGate))), "another output");
  CHECK(desk.read("sweep.json") == conv_sweep());

  desk.write("sweep.json", cloud_sweep(save_lost_edge(desk) + "/coords.npy"));
  check_refused(desk.run("--variants lost_edge"), "would replace an input: the cloud ball");
}

TEST_CASE("a saved failure replaces an earlier one, but not the arrays that a user added") {
  Desk desk;
  const std::string folder = save_lost_edge(desk);
  const std::string features = desk.read(folder + "/features.npy");
  CHECK(save_lost_edge(desk, "--seed 3") == folder);
  CHECK(desk.read(folder + "/features.npy") != features);

  desk.write(folder + "/expected.npy", "mine");
  CHECK(save_lost_edge(desk) == folder + ".2");
  CHECK(desk.read(folder + "/expected.npy") == "mine");
  CHECK(read_case_folder(desk.path() / (folder + ".2")).posed.problem.edges > 0);
  CHECK(std::distance(fs::directory_iterator((desk.path() / folder).parent_path()), {}) == 2);
}

TEST_CASE("apply writes onto none of its case's arrays") {
  Desk desk;
  const std::string folder = save_lost_edge(desk);
  const std::string weights = desk.read(folder + "/weights.npy");
  fs::create_directory(desk.path() / "out");
  fs::create_symlink(desk.path() / folder / "weights.npy", desk.path() / "out/features.npy");
  check_refused(desk.type(Desk::tool(text("apply {} --out out", folder))), "would replace an input");
  check_refused(desk.type(Desk::tool(text("apply {0} --out absent/../{0}", folder))), "is a case folder");
  CHECK(desk.read(folder + "/weights.npy") == weights);
  CHECK(!desk.has("out/coords.npy"));
}

TEST_CASE("a name that promises another format is refused first") {
  Desk desk;
  for (const std::string& command :
       {text("{}", kCpuRun), text("{}", kCpuTune), text("{} --calibrate", kCpuGate),
        text("compare a.json b.json"), text("merge a.json"), text("export t.json"),
        text("report a.json --format csv"), text("generate line --size 4")}) {
    INFO(command);
    check_refused(desk.type(Desk::tool(command + " -o v.xml")), "v.xml: ");
    CHECK(!desk.has("v.xml"));
  }
}

TEST_CASE("a closed pipe costs neither a file nor the exit status") {
  Desk desk;
  for (const auto& [command, status] :
       std::vector<std::pair<std::string, int>>{{text("{} --base '{}'", kCpuGate, kBinary), 0},
                                                {text("{} --variants cpu_pool", kCpuRun), 3},
                                                {text("{} --resume", kCpuTune), 0}}) {
    INFO(command);
    // Descriptor 5 is a pipe whose only reader is gone before the command starts.
    const Ended ended = desk.type("rm -f pipe out.json && mkfifo pipe && exec 4<>pipe 5>pipe 4<&- && " +
                                  Desk::tool(command + " -o out.json >&5 2>&5"));
    CHECK(ended.status == status);
    CHECK(desk.has("out.json"));
  }
}

TEST_CASE("a case past a limit is refused before anything is measured") {
  Desk desk;
  desk.write("sweep.json", R"({
    "clouds": {"ball": {"generate": "shell", "resolution": 8}, "line": {"generate": "line", "size": 70000}},
    "cases": [{"cloud": "ball", "op": "conv", "channels": 4},
              {"cloud": "line", "op": "conv_transposed", "support": "generate", "kernel": 32, "channels": 1}]})");
  for (const std::string& command :
       {text("{}", kCpuRun), text("{} --in-process", kCpuRun), text("{}", kCpuTune)}) {
    check_refused(desk.type(Desk::tool(command + " -o r.json")), "too many edges");
    CHECK(!desk.has("r.json.journal"));
  }
}

}  // namespace lb::test
