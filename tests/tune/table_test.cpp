#include "core/files.hpp"
#include "support/scratch.hpp"
#include "sweep/sweeps.hpp"
#include "tune/auto_variant.hpp"
#include "tune/tuner.hpp"
#include "worker/local_worker.hpp"

using namespace lb;
using namespace lb::test;
using namespace lb::tune;
using Names = std::vector<std::string>;

namespace {

const Layer kLayer{
    .channels_in = 8, .channels_out = 16, .dtype = Dtype::fp16, .window = {{3, 3, 1}, {1, 1, 1}, {1, 1, 0}}};

Table small_table() {
  Table table{.entries = {{{kLayer, 1000, 4}, "v", "sparse"},
                          {{kLayer, 1000, 9}, "v", "dense"},
                          {{kLayer, 5000, 4}, "w", "large"}}};
  table.environment.device = {.kind = DeviceKind::cuda, .name = "Card A", .compute_capability = 90};
  return table;
}

std::string nearest(const Table& table, const TuningKey& key) {
  const TableEntry* found =
      nearest_entry(table.entries, key, [](const TableEntry& /*entry*/) { return true; });
  return found == nullptr ? "none" : found->config;
}

// The CPU, in this process, on a small U-Net.
struct Cpu {
  Scratch scratch;
  worker::Setup setup{
      .sweep = scratch.write("s.json", with_clouds(R"("networks": {"n": {"cloud": "c", "channels": 4,
    "step": ["inference", "training"], "layers": [{"name": "stem", "channels": 8, "repeat": 2},
    {"name": "down", "op": "max_pool", "kernel": 2, "stride": 2}, {"name": "up", "op": "conv_transposed"}]}})")),
      .device = "cpu",
      .host_threads = 1};
  std::string table_path = scratch.path() / "table.json";

  std::unique_ptr<worker::Worker> worker(const std::string& table = "") const {
    VariantList variants = builtin_variants();
    add_auto_variants(variants, table);
    return worker::make_local_worker(setup, variants);
  }

  Result run_auto(const Table& table, const std::string& layer) const {
    write_table(table_path, table);
    return worker(table_path)
        ->measure({"n/c/" + layer + "/fp32/forward", kAutoName}, harness::Effort::check_only());
  }
};

}  // namespace

TEST_CASE("the nearest entry serves a layer, up to a distance") {
  const Table table = small_table();
  CHECK(nearest(table, {kLayer, 1300, 5}) == "sparse");
  CHECK(nearest(table, {kLayer, 900, 8}) == "dense");
  CHECK(nearest(table, {kLayer, 30'000, 4}) == "large");
  CHECK(nearest(table, {kLayer, 50'000, 4}) == "none");
  CHECK(nearest(table, key_of(kLayer, 0, 0)) == "none");
  Layer other = kLayer;
  other.bias = true;
  CHECK(nearest(table, {other, 1000, 4}) == "sparse");
  other.pass = Pass::dgrad;
  CHECK(nearest(table, {other, 1000, 4}) == "none");
}

TEST_CASE("a table is stored, and added to") {
  const Scratch scratch;
  const std::filesystem::path path = scratch.path() / "table.json";
  write_table(path, small_table());
  Table newer{.entries = {{{kLayer, 1000, 4.00001}, "v", "retuned"}}};
  newer.keep_from(read_table(path));
  CHECK(newer.entries.size() == 3);
  CHECK(nearest(newer, {kLayer, 1000, 4}) == "retuned");
  CHECK(nearest(newer, {kLayer, 5000, 4}) == "large");

  const auto complaint = [&](const std::string& bytes) {
    return message_of([&] { read_table(scratch.write("bad.json", bytes)); });
  };
  CHECK(contains(complaint(R"({"version": 2, "entries": []})"), "newer"));
  CHECK(contains(complaint(R"({"version": 1, "results": []})"), "not a tuning table"));
  CHECK(contains(complaint(read_file(path, 1 << 20).substr(0, 400)), "bad.json"));
}

TEST_CASE("another device's table is refused, and another build's noted") {
  const Scratch scratch;
  const std::string path = scratch.path() / "table.json";
  write_table(path, small_table());
  Environment now = small_table().environment;
  std::string warnings;
  const auto read = [&] {
    read_table_for(path, now, [&](const std::string& warning) { warnings += warning; });
  };
  read();
  CHECK(warnings.empty());
  now.commit = "abc";
  read();
  CHECK(contains(warnings, "another build"));
  now.device.name = "Card B";
  CHECK(contains(message_of(read), "another device (Card A; this is Card B)"));
}

TEST_CASE("a table that names a configuration which is gone still opens, and the user is told which") {
  const Scratch scratch;
  const std::string path = scratch.path() / "table.json";
  Table table{small_table().environment};
  table.environment.device.kind = DeviceKind::cpu;
  for (const char* config : {"block384", "block7", "block7"})
    table.entries.push_back({{kLayer, 1000, 4}, "cpu_gather_gemm", config});
  table.entries.push_back({{kLayer, 1000, 4}, "a_plug_in", "its_own"});
  write_table(path, table);
  std::vector<std::string> warnings;
  CHECK(read_table_for(path, table.environment, [&](const std::string& warning) {
          warnings.push_back(warning);
        }).entries.size() == 4);
  REQUIRE(warnings.size() == 1);
  CHECK(contains(warnings[0], "has no cpu_gather_gemm block7 for 2 of the entries"));
}

TEST_CASE("a header holds the entries, and names stay text") {
  Table table = small_table();
  table.entries[1].config = "a\"};\n\\";
  const std::string header = header_text(table);
  CHECK(contains(
      header,
      R"({"conv", "forward", "fp16", "submanifold", {3, 3, 1}, {1, 1, 1}, {1, 1, 1}, 8, 16, 1, false, "none", 5000, 4.0000, "w", "large", {1, 1, 0}, false, false, 32, "mean", "trilinear", "table"},)"));
  CHECK(contains(header, R"("a\042};\012\134")"));
  CHECK_FALSE(contains(header, "#include"));
  CHECK_THROWS(header_text({}));
}

TEST_CASE("a table and its header keep a scale and shift, and a residual") {
  Layer fused = kLayer;
  fused.residual = true;
  Table table = small_table();
  CHECK(nearest(table, {fused, 1000, 4}) == "sparse");
  CHECK_FALSE(contains(header_text(table), "residual"));
  table.entries.push_back({{fused, 1000, 4}, "v", "fused"});
  const Scratch scratch;
  write_table(scratch.path() / "table.json", table);
  table = read_table(scratch.path() / "table.json");
  CHECK(nearest(table, {fused, 1000, 4}) == "fused");
  CHECK(nearest(table, {kLayer, 1000, 4}) == "sparse");
  CHECK(contains(header_text(table), "  bool scale_shift;\n  bool residual;\n};"));
  CHECK(contains(header_text(table), R"("table", false, true},)"));
}

TEST_CASE("a network is tuned on the CPU, and auto follows the table") {
  const Cpu cpu;
  const auto worker = cpu.worker();
  Measurements measurements(*worker, {.min_samples = 1, .max_seconds = 0}, nullptr);
  const Sweep sweep = worker::load_setup_sweep(cpu.setup);
  Tuned tuned = tune_sweep(sweep, measurements, {.clock = [] { return 0.0; }});
  REQUIRE(tuned.table.entries.size() == sweep.cases.size());
  REQUIRE(tuned.table.networks.size() == 2);
  for (const Result& winner : tuned.winners) CHECK(winner.error.has_value());
  const NetworkTotal& inference = tuned.table.networks[0].total;
  CHECK(inference.replayed_us > 0);
  CHECK(inference.map_us.size() == 2);

  const auto products = [](const Result& result) {
    Names ids;
    for (const auto& [id, us] : result.shared_products_us) ids.push_back(id);
    return ids;
  };
  CHECK(products(tuned.winners[0]) == products(tuned.winners[1]));
  CHECK(products(tuned.winners[0]) != products(tuned.winners[3]));
  CHECK(products(cpu.worker()->measure({tuned.winners[3].case_id, tuned.winners[3].variant},
                                       {.floor = false})) == products(tuned.winners[3]));

  TableEntry& entry = tuned.table.entries[0];
  const Names configs = worker->configs({entry.case_id, entry.variant});
  entry.config = configs.back();
  const Result followed = cpu.run_auto(tuned.table, "stem.1");
  CHECK(followed.status == Status::passed);
  CHECK(followed.config == entry.variant + "-" + configs.back());
  entry.config = "retired";
  CHECK(cpu.run_auto(tuned.table, "stem.1").config == entry.variant + "-" + configs.front());
  entry.variant = "mine";
  CHECK(contains(message_of([&] { cpu.run_auto(tuned.table, "stem.1"); }), "add --plugin"));
  CHECK(contains(message_of([&] { cpu.run_auto(small_table(), "up"); }), "another device"));
}
