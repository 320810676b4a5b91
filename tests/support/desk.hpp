#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <functional>
#include <map>
#include <thread>

#include "core/files.hpp"
#include "core/result_json.hpp"
#include "core/text.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace lb::test {

inline const std::string kBinary = LATTICEBENCH_BUILD_DIR "/latticebench";

inline std::string plugin_path(const std::string& name) {
  return text("{}/plugins/lib{}.so", LATTICEBENCH_BUILD_DIR, name);
}

// A sweep of these cases on a shell of a few hundred voxels, named "ball".
inline std::string ball_sweep(const std::string& cases) {
  return text(
      R"({{"version": 1, "clouds": {{"ball": {{"generate": "shell", "resolution": 8}}}}, "cases": [{}]}})",
      cases);
}

inline std::string conv_sweep(const std::string& channels = "4") {
  return ball_sweep(text(R"({{"cloud": "ball", "op": "conv", "kernel": 3, "channels": {}}})", channels));
}

inline bool eventually(const std::function<bool()>& holds) {
  for (int i = 0; i < 6000 && !holds(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return holds();
}

// An ended process that nobody has reaped yet counts as gone.
inline bool is_gone(int pid) {
  std::string status;
  std::getline(std::ifstream(text("/proc/{}/stat", pid)), status);
  return status.empty() || contains(status, ") Z ");
}

struct Ended {
  int status = 0;  // 128 + N after signal N, as in a shell
  std::string out, err;
};

// A scratch folder in which a user types shell commands, one at a time.
class Desk : public Scratch {
 public:
  Desk() { write("sweep.json", conv_sweep()); }
  ~Desk() {
    if (pid_ == 0) return;
    send(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // One thread, since a team of them crawls on a busy machine.
  void start(const std::string& command) {
    write(".err", "");
    std::string shell = "sh", flag = "-c";
    std::string script =
        text("cd '{}' && export OMP_NUM_THREADS=1 && exec >.out 2>.err && {}", path().string(), command);
    const std::array<char*, 4> arguments{shell.data(), flag.data(), script.data(), nullptr};
    REQUIRE(posix_spawnp(&pid_, "sh", nullptr, nullptr, arguments.data(), environ) == 0);
  }
  void send(int signal) const { kill(pid_, signal); }
  Ended finish() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".out"), read(".err")};
  }
  Ended type(const std::string& command) {
    start(command);
    return finish();
  }

  static std::string tool(const std::string& arguments) { return text("exec '{}' {}", kBinary, arguments); }
  // `run` on the CPU, with the faulty variants at hand.
  static std::string run_line(const std::string& options) {
    return tool(text("run sweep.json --device cpu --plugin '{}' {}", plugin_path("faulty_cpu"), options));
  }
  Ended run(const std::string& options) { return type(run_line(options)); }
  void succeeds(const std::string& arguments) {
    const Ended ended = type(tool(arguments));
    INFO(arguments << '\n' << ended.out << ended.err);
    REQUIRE(ended.status == 0);
  }

  bool has(const std::string& name) const { return std::filesystem::exists(path() / name); }
  std::string read(const std::string& name) const { return read_file(path() / name, int64_t{1} << 30); }
  std::vector<Result> results(const std::string& name = "r.json") const {
    return read_result_file(path() / name).results;
  }
  std::map<std::string, Result> by_variant() const {
    std::map<std::string, Result> found;
    for (const Result& result : results()) found[result.variant] = result;
    return found;
  }

 private:
  pid_t pid_ = 0;
};

inline void check_refused(const Ended& ended, const std::string& cause) {
  INFO(ended.err);
  CHECK(ended.status == 2);
  CHECK(ended.out.empty());
  CHECK(contains(ended.err, cause));
  CHECK(std::ranges::count(ended.err, '\n') == 1);
}

}  // namespace lb::test
