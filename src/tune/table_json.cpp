#include "core/files.hpp"
#include "core/json/fields.hpp"
#include "core/result_json.hpp"
#include "tune/table.hpp"

namespace lb::tune {

static void list_fields(const Fields& fields, TableEntry& entry) {
  fields.optional("case", entry.case_id);
  list_fields(fields, entry.key.layer);
  fields.required("rows", entry.key.rows);
  fields.required("density", entry.key.density);
  fields.refuse_if(entry.key.rows < 0 || entry.key.density < 0, "rows and density cannot be negative");
  fields.required("variant", entry.variant);
  fields.required("config", entry.config);
  fields.optional("time_us", entry.time_us);
  fields.unless_blank("cut_short", entry.cut_short);
}

static void list_fields(const Fields& fields, TunedNetwork& network) {
  list_network_times(fields, network.total);
  fields.unless_blank("rivals_us", network.rivals_us);
}

static void list_fields(const Fields& fields, Table& table) {
  int version = kTableVersion;
  fields.required("version", version);
  fields.required("environment", table.environment);
  fields.required("entries", table.entries);
  fields.optional("networks", table.networks);
}

Table read_table(const std::filesystem::path& path) {
  return read_as<Table>(read_stored_json(path, {"tuning table", "entries", kTableVersion}));
}

void write_table(const std::filesystem::path& path, const Table& table) {
  replace_file(path, json_document(table));
}

}  // namespace lb::tune
