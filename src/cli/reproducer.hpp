#pragma once

#include <filesystem>
#include <string>

#include "gate/options.hpp"

// Lines for a shell that show one finding again.
namespace lb::cli {

// Runs this result alone, in its configuration.
std::string run_line(const std::string& binary, const worker::Setup& setup, const Result& result,
                     double timeout_seconds);

// Applies the result's variant to its saved case.
std::string apply_line(const worker::Setup& setup, const Result& result, const std::filesystem::path& folder);

// Measures and judges this line of a gate's verdict alone.
std::string gate_line(const gate::GateOptions& options, const stats::Judgement& line, double timeout_seconds);

}  // namespace lb::cli
