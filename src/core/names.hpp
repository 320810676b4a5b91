#pragma once

#include <latticebench/names.hpp>

namespace lb {

using latticebench::from_name;
using latticebench::name_of;

}  // namespace lb
