#include "worker/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/stopwatch.hpp"

namespace lb::worker {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void Channel::send(std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

Channel::Heard Channel::receive(std::string& line, double seconds) {
  constexpr double kLongestPollMs = 60'000;
  const Stopwatch waited;
  std::array<char, 1 << 16> block;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  size_t end = pending_.find('\n');
  while (end == std::string::npos) {
    const double left_ms = std::clamp((seconds - waited.seconds()) * 1000, 0.0, kLongestPollMs);
    pollfd watched{socket_.number(), POLLIN, 0};
    if (poll(&watched, 1, static_cast<int>(left_ms) + 1) <= 0) {
      if (left_ms == 0) return Heard::nothing;
      continue;
    }
    const ssize_t count = read(socket_.number(), block.data(), block.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return Heard::closed;
    pending_.append(block.data(), count);
    end = pending_.find('\n', pending_.size() - count);
  }
  line.assign(pending_, 0, end);
  pending_.erase(0, end + 1);
  return Heard::line;
}

void Channel::finish_sending() { shutdown(socket_.number(), SHUT_WR); }

}  // namespace lb::worker
