#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "cloud/cloud_file.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace lb::test {

using Positions = std::vector<Point>;

template <class T>
std::string little(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
std::string big(const std::vector<T>& values) {
  std::string bytes = little(values);
  for (auto at = bytes.begin(); at != bytes.end(); at += sizeof(T)) std::reverse(at, at + sizeof(T));
  return bytes;
}

inline std::string replaced(std::string bytes, const std::string& from, const std::string& to) {
  for (size_t at = bytes.find(from); at != std::string::npos; at = bytes.find(from, at + to.size())) {
    bytes.replace(at, from.size(), to);
  }
  return bytes;
}

inline std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                       const std::string& fortran = "False") {
  const std::string header =
      "{'descr': " + type + ", 'fortran_order': " + fortran + ", 'shape': " + shape + "}\n";
  return std::string("\x93NUMPY\1\0", 8) + little<uint16_t>({static_cast<uint16_t>(header.size())}) + header +
         data;
}

inline FileCloud read_sample(const std::string& name, const std::string& bytes, int columns = 0) {
  const Scratch scratch;
  return read_cloud_file(scratch.write(name, bytes), {.columns = columns});
}

inline Positions points_of(const std::string& name, const std::string& bytes) {
  return read_sample(name, bytes).positions;
}

inline void check_refused(const std::string& name, const std::string& bytes, const std::string& cause) {
  const std::string message = message_of([&] { read_sample(name, bytes); });
  CAPTURE(message, cause, bytes.size());
  CHECK(contains(message, name));
  CHECK(contains(message, cause));
}

inline void check_every_cut_is_refused(const std::string& name, const std::string& bytes, size_t shortest) {
  for (size_t size = shortest; size < bytes.size(); ++size)
    check_refused(name, bytes.substr(0, size), "cut off");
}

}  // namespace lb::test
