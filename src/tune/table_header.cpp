#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "tune/table.hpp"

namespace lb::tune {
namespace {

constexpr const char* kEntryType = R"(struct Entry {
  const char* op;  // these four are named as in a sweep
  const char* pass;
  const char* dtype;
  const char* support;
  int kernel[3];
  int stride[3];
  int dilation[3];
  int channels_in;
  int channels_out;
  int groups;
  bool normalized;
  const char* weights;
  long long rows;  // the forward pass's output rows
  double density;  // edges per such row
  const char* variant;
  const char* config;
  int padding[3];
  bool bias;
  bool relu;
  int weight_group;
  const char* reduce;
  const char* interpolation;
  const char* layout;
)";
// Only a table that uses them has these.
constexpr const char* kLaterStepMembers = "  bool scale_shift;\n  bool residual;\n";

// A table's names are data, whatever they hold. An octal escape ends after three digits; a hex one does not.
std::string literal(const std::string& name) {
  std::string quoted = "\"";
  for (const unsigned char letter : name) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\' && letter != '?';
    quoted += is_plain ? std::string(1, static_cast<char>(letter)) : text("\\{:03o}", letter);
  }
  return quoted + '"';
}

std::string braced(const Axes& axes) { return text("{{{}, {}, {}}}", axes[0], axes[1], axes[2]); }

std::string entry_line(const TableEntry& entry, bool with_later_steps) {
  const Layer& layer = entry.key.layer;
  const Window& window = layer.window;
  return text(
      "    {{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {:.4f}, {}, {}, {}, {}, {}, {}, {}, {}, "
      "{}{}}},\n",
      literal(name_of(layer.op)), literal(name_of(layer.pass)), literal(name_of(layer.dtype)),
      literal(name_of(layer.support)), braced(window.kernel), braced(window.stride), braced(window.dilation),
      layer.channels_in, layer.channels_out, layer.groups, layer.normalized, literal(name_of(layer.weights)),
      entry.key.rows, entry.key.density, literal(entry.variant), literal(entry.config),
      braced(window.padding), layer.bias, layer.relu, layer.weight_group, literal(name_of(layer.reduce)),
      literal(name_of(layer.interpolation)), literal(name_of(layer.layout)),
      with_later_steps ? text(", {}, {}", layer.scale_shift, layer.residual) : "");
}

}  // namespace

std::string header_text(const Table& table) {
  if (table.entries.empty()) throw InputError("the table has no entries");
  const Environment& environment = table.environment;
  std::string header = "// A tuning table, written by `latticebench export`.\n#pragma once\n\n";
  header += "namespace latticebench_tuning {\n\n";
  header += text("inline constexpr int kVersion = {};\n", kTableVersion);
  header += text("inline constexpr const char* kDevice = {};\n", literal(environment.device.name));
  header += text("inline constexpr int kComputeCapability = {};\n", environment.device.compute_capability);
  header += text("inline constexpr const char* kCommit = {};\n\n", literal(environment.commit));
  const bool with_later_steps = std::ranges::any_of(table.entries, [](const TableEntry& entry) {
    return entry.key.layer.scale_shift || entry.key.layer.residual;
  });
  header += kEntryType;
  if (with_later_steps) header += kLaterStepMembers;
  header += "};\n\ninline constexpr Entry kEntries[] = {\n";
  for (const TableEntry& entry : table.entries) header += entry_line(entry, with_later_steps);
  return header + "};\n\n}  // namespace latticebench_tuning\n";
}

}  // namespace lb::tune
