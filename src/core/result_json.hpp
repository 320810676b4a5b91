#pragma once

#include <filesystem>
#include <string>

#include "core/result.hpp"
#include "core/stored_json.hpp"

namespace lb {

constexpr int kResultVersion = 1;

// With <nlohmann/json.hpp> these give `Json json = result` and `json.get<Result>()`. Measured numbers are
// rounded to five digits. Reading ignores unknown keys and throws InputError, naming the key.
void to_json(Json& json, const Timing& timing);
void from_json(const Json& json, Timing& timing);
void to_json(Json& json, const ErrorSummary& error);
void from_json(const Json& json, ErrorSummary& error);
void to_json(Json& json, const Numerics& numerics);
void from_json(const Json& json, Numerics& numerics);
void to_json(Json& json, const Result& result);
void from_json(const Json& json, Result& result);
void to_json(Json& json, const DeviceInfo& device);
void from_json(const Json& json, DeviceInfo& device);
void to_json(Json& json, const Environment& environment);
void from_json(const Json& json, Environment& environment);
void to_json(Json& json, const CloudSummary& cloud);
void from_json(const Json& json, CloudSummary& cloud);
void to_json(Json& json, const NetworkTotal& network);
void from_json(const Json& json, NetworkTotal& network);
void to_json(Json& json, const Shard& shard);
void from_json(const Json& json, Shard& shard);
void to_json(Json& json, const ResultFile& file);
void from_json(const Json& json, ResultFile& file);

// One result a line.
std::string result_file_text(const ResultFile& file);
// Replaces the file only by a whole one.
void write_result_file(const std::filesystem::path& path, const ResultFile& file);
// Throws InputError, naming the file and the cause, if it is malformed, of another format or too new.
ResultFile read_result_file(const std::filesystem::path& path);

}  // namespace lb
