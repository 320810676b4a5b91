#include "cli/interruption.hpp"

#include <semaphore.h>

#include <atomic>
#include <csignal>

namespace lb::cli {
namespace {

// All that a signal handler may touch.
sem_t wake_up;
std::atomic<int> caught = 0;

void handle_with(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, handler);
}

void wake_waiter(int signal) {
  handle_with(SIG_DFL);
  if (signal != 0) caught = signal;
  sem_post(&wake_up);
}

}  // namespace

Interruption::Interruption(std::function<void()> last_words) {
  sem_init(&wake_up, 0, 0);
  waiter_ = std::thread([speak = std::move(last_words)] {
    while (sem_wait(&wake_up) != 0) {
    }
    if (caught == 0) return;
    speak();
    std::raise(caught);
  });
  handle_with(wake_waiter);
}

Interruption::~Interruption() {
  wake_waiter(0);
  waiter_.join();
}

}  // namespace lb::cli
