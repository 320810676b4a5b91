#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "core/error.hpp"

namespace lb {

// Runs `action`, and puts `place` before the message of any InputError.
template <class Action>
auto blaming(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(place + ": " + error.what());
  }
}

// Throws InputError, naming the file, if it cannot be read or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& path, int64_t max_bytes);

// Afterwards the file holds either all of `bytes` or, if InputError is thrown, what it held before.
// Missing folders are made.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

// Writes `bytes` as PATH.old or, if that is taken, as PATH.old.2 and so on, and gives that name.
std::filesystem::path keep_as_old(const std::filesystem::path& path, std::string_view bytes);

// `path` if nothing has that name, or else the first free one of PATH.2, PATH.3 and so on.
std::filesystem::path free_name(const std::filesystem::path& path);

}  // namespace lb
