#pragma once

#include <string>

#include "core/result.hpp"
#include "worker/worker.hpp"

namespace lb::cli {

// The shard's cases, each with its size, its memory need and its variants. Needs no GPU, whatever the device.
std::string dry_run_text(const worker::Setup& setup, const Shard& shard);

}  // namespace lb::cli
