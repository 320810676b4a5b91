#pragma once

#include <latticebench/arrays.hpp>

// Dense arithmetic, whose rate no sparse kernel can pass.
namespace latticebench {

// Keeps every CPU thread's widest multiply-adds busy for a moment, and returns their FLOP.
double spin_multiply_adds();

#ifndef LATTICEBENCH_CPU_ONLY

// What cuBLAS asks for on Hopper, which is the most.
constexpr size_t kCublasWorkspaceBytes = size_t{32} << 20;

// c = a b' by cuBLAS, all square. Throws if cuBLAS is missing or lacks the dtype. The first call on a GPU
// cannot be captured in a graph.
void multiply_squares(Dtype dtype, int side, const void* a, const void* b, void* c, void* workspace,
                      Stream stream);

#endif

}  // namespace latticebench
