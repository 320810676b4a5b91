#include "device/core_watch.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace lb {

CoreWatch::CoreWatch(const std::filesystem::path& threads) {
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator(threads, ignored)) {
    if (std::FILE* file = std::fopen((task.path() / "schedstat").c_str(), "re")) {
      threads_.push_back({std::shared_ptr<std::FILE>(file, std::fclose)});
    }
  }
}

// The file stays open, or reading many would give idle threads the time to fall asleep before a sample.
CoreWatch::Account CoreWatch::Thread::read() const {
  std::array<char, 96> line{};
  if (pread(fileno(file.get()), line.data(), line.size() - 1, 0) <= 0) return at_start;
  char* rest = nullptr;
  std::strtoull(line.data(), &rest, 10);  // the time that it ran
  const auto waited_ns = static_cast<double>(std::strtoull(rest, &rest, 10));
  return {waited_ns / 1e3, static_cast<double>(std::strtoull(rest, nullptr, 10))};
}

void CoreWatch::start() {
  for (Thread& thread : threads_) thread.at_start = thread.read();
}

bool CoreWatch::spoils(double microseconds) const {
  constexpr double kHarmlessShare = 0.05;
  // Waking on an idle core counts as a wait too, but is part of the work's true cost.
  constexpr double kWakingUs = 30;
  return std::ranges::any_of(threads_, [&](const Thread& thread) {
    const Account now = thread.read();
    return now.waited_us - thread.at_start.waited_us >
           kHarmlessShare * microseconds + kWakingUs * (now.turns - thread.at_start.turns);
  });
}

}  // namespace lb
