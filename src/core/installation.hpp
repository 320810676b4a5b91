#pragma once

#include <filesystem>
#include <string>

// Where the program and its files are.
namespace lb {

// The path of the executable.
const std::string& own_binary();
// What to start for another process of the same build. It stays so even if the file is replaced meanwhile.
const char* own_image();
// For a Python process that runs the harness on that executable's behalf.
void stand_in_for(const std::string& binary);

// Holds the shipped sweeps and the Python package, in an installed tree or in the build folder.
std::filesystem::path share_folder();

}  // namespace lb
