#pragma once

#include "core/device_info.hpp"
#include "core/json/stored_json.hpp"
#include "core/problem.hpp"

namespace lb::python {

// The fields of latticebench.Problem.
Json problem_json(const Problem& problem, const DeviceInfo& device);
// The lowest and the highest x, y and z of the rows that are given: the input's, and then the output's.
Json bounds_json(const Problem& problem);
// Where an lb_call has its stream and its schedule and, for each array of the problem, its place, element and
// shape.
Json call_layout(const Problem& problem);

}  // namespace lb::python
