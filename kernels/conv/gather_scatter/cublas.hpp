#pragma once

#include <latticebench/ceilings.hpp>

#include "kernels/conv/gather_scatter/gemm.hpp"

namespace latticebench::kernels {

// Touches no device.
bool has_cublas();
constexpr const char* kNoCublas = "needs cuBLAS: neither libcublas.so.13 nor libcublas.so.12 can be loaded";

// Makes the current GPU's handle, which cannot be done while a graph is captured.
void prepare_cublas();

// Only enqueues. Does nothing if m or n is 0; k must be positive. `workspace` has kCublasWorkspaceBytes.
void multiply(const Gemm& gemm, void* workspace, Stream stream);

}  // namespace latticebench::kernels
