#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/operands.hpp"
#include "reference/pose.hpp"

// A layer.json and its arrays as .npy files; docs/operators.md has the format.
namespace lb {

inline constexpr const char* kLayerFile = "layer.json";

struct CaseFolder {
  reference::Posed posed;          // with the pass that layer.json names
  Operands inputs;                 // all that were given, for any pass
  Operands expected;               // the caller's own outputs
  std::vector<std::string> notes;  // about files that are not used, and rows that look misread
  bool has_row_order = false;      // the caller gave the output rows, and they are the right ones
};

// The problem in each pass that its layer has: forward (or one_shot) first.
std::vector<Problem> in_every_pass(const Problem& problem);

// Where a case folder holds an input, or the caller's own value of an output.
std::string case_file_name(Role role);

// Throws InputError, naming the file and the cause.
CaseFolder read_case_folder(const std::filesystem::path& folder);

// Replaces any case that the folder holds. `inputs` are those of the problem's pass.
void write_case_folder(const std::filesystem::path& folder, const Problem& problem, const Operands& inputs);

// Where write_output_folder puts an output.
std::string output_file_name(Role role);

// Writes the output rows and the outputs, as int32 and float32, and returns the files' names.
std::vector<std::string> write_output_folder(const std::filesystem::path& folder, const Problem& problem,
                                             const Operands& outputs);

}  // namespace lb
