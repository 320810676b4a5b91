#pragma once

#include <sys/types.h>

#include <string>

#include "core/result.hpp"
#include "worker/channel.hpp"

namespace lb::worker {

// The descriptor on which a worker finds its supervisor.
constexpr int kWorkerDescriptor = 3;

// What a worker says when it cannot go on for lack of memory.
inline constexpr const char* kHostMemoryMessage = "out of host memory";

// How a process ended, and what that makes of the result that it was working on.
struct Ending {
  Status status = Status::crashed;
  std::string cause;   // "signal 11 (Segmentation fault)"
  std::string reason;  // for the result
};

// Whether its worker was ended by a user, a scheduler or the kernel, and not by a fault of its own.
bool was_killed(const Result& result);

// A running `binary worker`. What it prints goes to standard error, so it cannot corrupt the channel or
// the results. It has a process group of its own, so Ctrl-C reaches only the supervisor.
class WorkerProcess {
 public:
  // Throws InputError if the binary cannot be started. `counters` holds the kernel's oom_kill count.
  explicit WorkerProcess(const std::string& binary, bool in_python = false,
                         std::string counters = "/proc/vmstat");
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  // Lets it leave by itself, and kills it if it does not.
  ~WorkerProcess();

  Channel& channel() { return channel_; }
  // Whatever the kernel has killed up to now was not this process.
  void seen_alive() { oom_kills_ = count_oom_kills(); }
  // Kills it if it is still running.
  Ending stop();

 private:
  int64_t count_oom_kills() const;

  std::string counters_;
  int64_t oom_kills_ = 0;
  Channel channel_;
  pid_t pid_ = 0;
};

// For the worker: its end of the channel. From now on the process ends as soon as the supervisor does,
// even in the middle of an endless kernel. Throws InputError if no supervisor started it.
Channel attach_to_supervisor();

}  // namespace lb::worker
