#pragma once

#include <functional>
#include <thread>

namespace lb::cli {

// While one lives, SIGINT and SIGTERM run `last_words` on another thread and then end the process as they
// would have. A second signal ends it at once.
class Interruption {
 public:
  explicit Interruption(std::function<void()> last_words);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

 private:
  std::thread waiter_;
};

}  // namespace lb::cli
