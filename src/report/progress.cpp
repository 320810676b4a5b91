#include "report/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "core/text.hpp"
#include "report/table.hpp"

namespace lb::report {
namespace {

int terminal_columns() {
  constexpr int kUsualColumns = 80;
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

std::string clock_text(double seconds) {
  const auto whole = static_cast<int64_t>(seconds) + 1;
  if (whole < 3600) return text("{}:{:02}", whole / 60, whole % 60);
  return text("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress() : Progress(std::cerr, terminal_columns()) {}

void Progress::start(size_t total, size_t done_before) {
  const std::lock_guard lock(mutex_);
  total_ = total;
  done_ = done_before_ = done_before;
  since_start_ = {};
}

void Progress::working_on(const std::string& name) {
  const std::lock_guard lock(mutex_);
  name_ = printable(name);
  draw();
}

void Progress::advance() {
  const std::lock_guard lock(mutex_);
  done_ = std::min(done_ + 1, total_);
}

void Progress::say(const std::string& message) {
  const std::lock_guard lock(mutex_);
  erase();
  *out_ << printable(message) + '\n';
  draw();
}

void Progress::finish() {
  const std::lock_guard lock(mutex_);
  erase();
  total_ = 0;
}

void Progress::erase() {
  if (columns_ > 0 && total_ > 0) *out_ << "\r\x1b[K" << std::flush;
}

void Progress::draw() {
  constexpr size_t kBarWidth = 20;
  if (columns_ == 0 || total_ == 0) return;
  std::string line =
      text("[{:.<{}}] {}/{}", std::string(kBarWidth * done_ / total_, '#'), kBarWidth, done_, total_);
  if (done_ > done_before_) {
    const double pace = since_start_.seconds() / static_cast<double>(done_ - done_before_);
    line += text("  {} left", clock_text(pace * static_cast<double>(total_ - done_)));
  }
  line += "  " + name_;
  // A line that wraps could not be drawn over.
  *out_ << '\r' + line.substr(0, columns_ - 1) + "\x1b[K" << std::flush;
}

}  // namespace lb::report
