#pragma once

#include <cstddef>
#include <iosfwd>
#include <mutex>
#include <string>

#include "core/stopwatch.hpp"

namespace lb::report {

// Messages, and below them a bar with the time left if `columns` is not 0. Any thread may call it.
class Progress {
 public:
  Progress(std::ostream& out, int columns) : out_(&out), columns_(columns) {}
  // On standard error, with a bar if that is a terminal.
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { finish(); }

  // Steps that were done before, as in a resumed run, do not count toward the pace.
  void start(size_t total, size_t done_before = 0);
  void working_on(const std::string& name);
  void advance();
  void say(const std::string& message);
  // Takes the bar away.
  void finish();

 private:
  void draw();
  void erase();

  std::ostream* out_;
  int columns_;
  std::mutex mutex_;
  size_t total_ = 0, done_ = 0, done_before_ = 0;
  std::string name_;
  Stopwatch since_start_;
};

}  // namespace lb::report
