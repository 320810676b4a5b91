#pragma once

#include "kernels/common/types.hpp"

namespace latticebench::kernels {

// The architecture, such as 90, that the code for the current device was compiled for; 0 if there is none.
int code_architecture();

}  // namespace latticebench::kernels
