#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <vector>

namespace lb {

// Tells whether the process's threads were kept from their cores, by the scheduler's own account. It sees the
// threads that exist when it is made, and none where the kernel keeps no such account.
class CoreWatch {
 public:
  explicit CoreWatch(const std::filesystem::path& threads = "/proc/self/task");

  void start();
  // Whether any thread has waited, since start(), for long enough to spoil a time of this length.
  bool spoils(double microseconds) const;

 private:
  struct Account {
    double waited_us = 0, turns = 0;
  };
  struct Thread {
    std::shared_ptr<std::FILE> file;
    Account at_start;

    Account read() const;
  };

  std::vector<Thread> threads_;
};

}  // namespace lb
