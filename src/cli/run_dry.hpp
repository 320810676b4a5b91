#pragma once

#include <string>

#include "core/result.hpp"
#include "runner/worker.hpp"

namespace lb::cli {

// The shard's cases, each with its size, its memory need and its variants. Needs no GPU, whatever the device.
std::string dry_run_text(const runner::Setup& setup, const Shard& shard);

}  // namespace lb::cli
