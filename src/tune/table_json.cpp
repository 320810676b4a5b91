#include "core/fields_json.hpp"
#include "core/files.hpp"
#include "core/layer_json.hpp"
#include "core/result_json.hpp"
#include "tune/table.hpp"

namespace lb::tune {

// NOLINTBEGIN(misc-use-anonymous-namespace): the JSON library finds these by their arguments' namespace
static void to_json(Json& json, const TableEntry& entry) {
  json["case"] = entry.case_id;
  lb::to_json(json, entry.key.layer);
  json["rows"] = entry.key.rows;
  json["density"] = rounded_json(entry.key.density);
  json["variant"] = entry.variant;
  json["config"] = entry.config;
  json["time_us"] = rounded_json(entry.time_us);
  if (entry.cut_short) json["cut_short"] = true;
}

static void from_json(const Json& json, TableEntry& entry) {
  read_optional(json, "case", entry.case_id);
  lb::from_json(json, entry.key.layer);
  read_required(json, "rows", entry.key.rows);
  read_required(json, "density", entry.key.density);
  read_required(json, "variant", entry.variant);
  read_required(json, "config", entry.config);
  read_optional(json, "time_us", entry.time_us);
  read_optional(json, "cut_short", entry.cut_short);
  if (entry.key.rows < 0 || entry.key.density < 0) throw InputError("rows and density cannot be negative");
}

static void to_json(Json& json, const TunedNetwork& network) {
  lb::to_json(json, network.total);
  json.erase("chosen");
  for (const auto& [name, us] : network.rivals_us) json["rivals_us"][name] = rounded_json(us);
}

static void from_json(const Json& json, TunedNetwork& network) {
  lb::from_json(json, network.total);
  read_optional(json, "rivals_us", network.rivals_us);
}
// NOLINTEND(misc-use-anonymous-namespace)

Table read_table(const std::filesystem::path& path) {
  const Json json = read_stored_json(path, {"tuning table", "entries", kTableVersion});
  Table table;
  reading(path.string(), [&] {
    read_required(json, "environment", table.environment);
    read_required(json, "entries", table.entries);
    read_optional(json, "networks", table.networks);
  });
  return table;
}

void write_table(const std::filesystem::path& path, const Table& table) {
  Json json;
  json["version"] = kTableVersion;
  json["environment"] = table.environment;
  json["entries"] = table.entries;
  json["networks"] = table.networks;
  replace_file(path, json_document(json));
}

}  // namespace lb::tune
