#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <cstdlib>
#include <iostream>

namespace {
bool any_skipped = false;
}

void lb::test::skip(const std::string& reason) {
  any_skipped = true;
  std::cout << "SKIPPED " << Catch::getResultCapture().getCurrentTestName() << ": " << reason << '\n';
}

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
#ifdef LATTICEBENCH_CPU_ONLY
  setenv("CUDA_VISIBLE_DEVICES", "", 1);  // or --device auto refuses a machine that has a GPU
#endif
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return any_skipped ? kSkipped : 0;
}
