#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <utility>

namespace lb::worker {

// Owns an open file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// Lines of text over a socket.
class Channel {
 public:
  enum class Heard { line, closed, nothing };

  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}

  // A closed peer is not an error here: the next receive() tells of it.
  void send(std::string line);
  Heard receive(std::string& line, double seconds = std::numeric_limits<double>::infinity());
  // The peer hears `closed`, and can still be heard.
  void finish_sending();

 private:
  Descriptor socket_;
  std::string pending_;
};

}  // namespace lb::worker
