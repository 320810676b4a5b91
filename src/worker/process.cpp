#include "worker/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>

#include "core/error.hpp"
#include "core/installation.hpp"
#include "core/text.hpp"

namespace lb::worker {
namespace {

constexpr const char* kKilled = "the worker was killed";

// The signals that a process brings upon itself.
bool is_fault_signal(int signal) {
  return std::ranges::count(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS}, signal) >
         0;
}

}  // namespace

bool was_killed(const Result& result) { return result.reason.starts_with(kKilled); }

WorkerProcess::WorkerProcess(const std::string& binary, bool in_python, std::string counters)
    : counters_(std::move(counters)) {
  seen_alive();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a channel to a worker");
  }
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.number(), kWorkerDescriptor);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::string program = binary;
  std::string command = "worker";
  std::string flag = "--python";
  const std::array<char*, 4> arguments{program.data(), command.data(), in_python ? flag.data() : nullptr,
                                       nullptr};
  const char* const file = binary == own_binary() ? own_image() : binary.c_str();
  const int error = posix_spawnp(&pid_, file, &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw InputError(text("{}: cannot start: {}", binary, std::strerror(error)));
}

WorkerProcess::~WorkerProcess() {
  constexpr double kGraceSeconds = 5;
  if (pid_ == 0) return;
  channel_.finish_sending();
  std::string ignored;
  channel_.receive(ignored, kGraceSeconds);
  stop();
}

int64_t WorkerProcess::count_oom_kills() const {
  std::ifstream counters(counters_);
  std::string name;
  for (int64_t count = 0; counters >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return 0;
}

Ending WorkerProcess::stop() {
  if (pid_ == 0) return {};
  kill(-pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const std::string cause = signal == 0 ? text("exit status {}", WEXITSTATUS(status))
                                        : text("signal {} ({})", signal, strsignal(signal));
  if (signal == 0 || is_fault_signal(signal))
    return {Status::crashed, cause, "the worker ended with " + cause};
  if (signal == SIGKILL && count_oom_kills() > oom_kills_) {
    return {Status::out_of_memory, cause, text("{} by the kernel: {}", kKilled, kHostMemoryMessage)};
  }
  return {Status::crashed, cause, text("{} with {}", kKilled, cause)};
}

Channel attach_to_supervisor() {
  struct stat found {};
  if (fstat(kWorkerDescriptor, &found) != 0 || !S_ISSOCK(found.st_mode)) {
    throw InputError("the worker command is started by run, tune and gate, never by hand");
  }
  prctl(PR_SET_NAME, "latticebench");  // rather than "exe"
  // When the host runs out of memory, this is the process that the run can do without.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // Outside the terminal's foreground group, a print could otherwise stop the process.
  std::signal(SIGTTOU, SIG_IGN);
  // Descriptor 3 itself stays open to the very end, so the supervisor hears `closed` only once the exit
  // status is settled.
  fcntl(kWorkerDescriptor, F_SETFD, FD_CLOEXEC);
  std::thread([] {
    pollfd watched{kWorkerDescriptor, 0, 0};  // a hang-up is reported without being asked for
    while (poll(&watched, 1, -1) <= 0) {
    }
    _exit(static_cast<int>(ExitStatus::failed));
  }).detach();
  return Channel(Descriptor(fcntl(kWorkerDescriptor, F_DUPFD_CLOEXEC, kWorkerDescriptor)));
}

}  // namespace lb::worker
