#pragma once

#include <filesystem>
#include <string>

#include "core/json/stored_json.hpp"
#include "core/result.hpp"

namespace lb {

constexpr int kResultVersion = 1;

// The keys are flat and named as in a sweep's case. Read into a bare_layer(): the geometry is left out for an
// operator that has none, and other settings where they have their defaults. No rule is checked.
void list_fields(const Fields& fields, Layer& layer);
void list_fields(const Fields& fields, Timing& timing);
void list_fields(const Fields& fields, Numerics& numerics);
void list_fields(const Fields& fields, Result& result);
void list_fields(const Fields& fields, DeviceInfo& device);
void list_fields(const Fields& fields, SourceFile& file);
void list_fields(const Fields& fields, Environment& environment);
// All but the chosen results, which a tuning table does not hold.
void list_network_times(const Fields& fields, NetworkTotal& network);

// One result a line.
std::string result_file_text(const ResultFile& file);
// Replaces the file only by a whole one.
void write_result_file(const std::filesystem::path& path, const ResultFile& file);
// Throws InputError, naming the file and the cause, if it is malformed, of another format or too new.
ResultFile read_result_file(const std::filesystem::path& path);

}  // namespace lb
