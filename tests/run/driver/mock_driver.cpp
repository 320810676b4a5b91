// A libcuda.so.1 that reports the version in MOCK_VERSION, and fails to start with the code in MOCK_ERROR.
#include <cstdlib>

namespace {

int number_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? 0 : std::atoi(value);
}

}  // namespace

extern "C" int cuDriverGetVersion(int* version) {
  *version = number_in("MOCK_VERSION");
  return 0;
}

extern "C" int cuInit(unsigned /*flags*/) { return number_in("MOCK_ERROR"); }
