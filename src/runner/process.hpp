#pragma once

#include <sys/types.h>

#include <string>

#include "runner/channel.hpp"

namespace lb::runner {

// The descriptor on which a worker finds its supervisor.
constexpr int kWorkerDescriptor = 3;

// A running `binary worker`. What it prints goes to standard error, so it cannot corrupt the channel or
// the results. It has a process group of its own, so Ctrl-C reaches only the supervisor.
class WorkerProcess {
 public:
  // Throws InputError if the binary cannot be started.
  explicit WorkerProcess(const std::string& binary);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  // Lets it leave by itself, and kills it if it does not.
  ~WorkerProcess();

  Channel& channel() { return channel_; }
  // Kills it if it is still running, and says how it ended: "signal 11 (Segmentation fault)".
  std::string stop();

 private:
  Channel channel_;
  pid_t pid_ = 0;
};

// For the worker: its end of the channel. From now on the process ends as soon as the supervisor does,
// even in the middle of an endless kernel. Throws InputError if no supervisor started it.
Channel attach_to_supervisor();

}  // namespace lb::runner
