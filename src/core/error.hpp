#pragma once

#include <latticebench/device.hpp>
#include <stdexcept>

namespace lb {

enum class ExitStatus { fine = 0, regression = 1, bad_input = 2, failed = 3, inconclusive = 4 };

// The user's mistake. The message names the file or key and the cause, and ends the program with status 2.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using latticebench::OutOfMemory;

// A variant noticed by itself that its answer cannot be right, such as a wrong count of output rows.
struct WrongAnswer : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A variant gave up in good order, as by an exception in Python. The process can go on.
struct VariantFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace lb
