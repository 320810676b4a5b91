#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "worker/worker.hpp"

// Workers know cases only from a sweep file, so made-up cases are written as one.
namespace lb::conform {

using WorkerSource = std::function<std::unique_ptr<worker::Worker>(const std::string& sweep_path)>;

std::string sweep_text(std::span<const Case* const> cases);

// Calls `visit` once for each distinct case, with a worker that knows it. Cases that can share rows, maps or
// a reference come in a row, and large clouds last.
void visit_cases(const WorkerSource& start_worker, const std::vector<const Case*>& wanted,
                 const std::function<void(worker::Worker&, const Case&)>& visit);

}  // namespace lb::conform
