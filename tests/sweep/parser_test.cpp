#include <set>

#include "core/limits.hpp"
#include "support/scratch.hpp"
#include "sweep/case_loader.hpp"
#include "sweep/layer_file.hpp"
#include "sweep/layer_keys.hpp"
#include "sweep/sweeps.hpp"

using namespace lb;
using namespace lb::test;
using Names = std::vector<std::string>;

namespace {

Layer layer_of(const std::string& keys) { return parsed(with_case(keys)).cases.at(0).layer; }

std::string numbers_to(int last) {
  std::string list = "[1";
  for (int i = 2; i <= last; ++i) list += "," + std::to_string(i);
  return list + "]";
}

std::string strings(const JsonNode& list) {
  std::string all;
  for (const JsonNode& item : list.items()) all += item.string() + " ";
  return all;
}

template <class Enum>
std::string names() {
  std::string all;
  for (const std::string& name : names_of(Enum{})) all += name + " ";
  return all;
}

}  // namespace

TEST_CASE("a case is the product of its lists") {
  CHECK(
      ids_of(parsed(with_case(R"("kernel": [3, "3x3x1"], "channels": [32, "64->128"], "dtype": "fp16")"))) ==
      Names{"c/conv/k3/c32/fp16/forward", "c/conv/k3/c64to128/fp16/forward", "c/conv/k3x3x1/c32/fp16/forward",
            "c/conv/k3x3x1/c64to128/fp16/forward"});
  CHECK(ids_of(parsed(with_case(R"("pass": ["forward", "wgrad", "one_shot", "forward"])"))) ==
        Names{"c/conv/k3/c32/fp32/forward", "c/conv/k3/c32/fp32/one_shot", "c/conv/k3/c32/fp32/wgrad"});
}

TEST_CASE("impossible combinations are left out, unless a value is left with none") {
  CHECK(parsed(with_case(R"("op": ["conv", "max_pool"], "pass": ["forward", "wgrad"])")).cases.size() == 3);
  check_refused(with_case(R"("op": "max_pool", "pass": ["forward", "wgrad"])"),
                "$.cases[0].pass[1]: max_pool has no weights");
  check_refused(with_case(R"("op": "max_pool", "bias": true)"), "bias is only for convolutions");
  check_refused(with_case(R"("kernel": 2, "support": "submanifold")"), "needs stride 1 and an odd kernel");
  check_refused(with_case(R"("channels": 30, "groups": 4)"), "4 groups do not divide");
  check_refused(with_case(R"("dtype": "fp8", "pass": "dgrad")"), "fp8 is forward only");
  check_refused(with_case(R"("support": "target")"), R"(needs the key "target")");
}

TEST_CASE("a scale and shift, and a residual, are axes of a convolution's forward passes") {
  CHECK(ids_of(parsed(with_case(R"("scale_shift": [false, true], "residual": [false, true], "bias": true,
                                   "activation": "relu", "pass": ["forward", "wgrad"])"))) ==
        Names{"c/conv/k3/c32-bias-relu/fp32/forward", "c/conv/k3/c32-bias-relu/fp32/wgrad",
              "c/conv/k3/c32-bias-residual-relu/fp32/forward",
              "c/conv/k3/c32-bias-scale_shift-relu/fp32/forward",
              "c/conv/k3/c32-bias-scale_shift-residual-relu/fp32/forward"});
  check_refused(with_case(R"("residual": true, "pass": ["forward", "dgrad"])"),
                "$.cases[0].pass[1]: scale_shift and residual are forward only");
  check_refused(with_case(R"("op": "max_pool", "scale_shift": true)"),
                "scale_shift is only for convolutions");
  CHECK(!contains(layer_file_text({layer_of(R"("bias": true)")}), "residual"));
}

TEST_CASE("defaults follow the geometry") {
  CHECK(layer_of(R"("kernel": "5x2x3", "dilation": 2)").window.padding == Axes{4, 0, 2});
  CHECK(layer_of(R"("kernel": 3)").support == Support::submanifold);
  CHECK(layer_of(R"("kernel": 2)").support == Support::cover);
  CHECK(layer_of(R"("kernel": 3, "stride": 2)").support == Support::cover);
  CHECK(layer_of(R"("op": "conv_transposed")").support == Support::inverse);
  CHECK(layer_of(R"("target": "d")").support == Support::target);
  CHECK(layer_of(R"("channels": 24, "groups": "depthwise")").groups == 24);
  const Window upsampling = layer_of(R"("op": "trilinear_upsample", "stride": "3x2x1")").window;
  CHECK(upsampling.kernel == Axes{5, 3, 1});
  CHECK(upsampling.padding == Axes{2, 1, 0});
}

TEST_CASE("a mistake is named with its path and the nearest word") {
  check_refused(with_case(R"("kernal": 3)"),
                R"(s.json: $.cases[0].kernal: unknown key "kernal"; did you mean "kernel"?)");
  check_refused(with_case(R"("dtype": ["fp16", "bf61"])"),
                R"($.cases[0].dtype[1]: unknown value "bf61"; did you mean "bf16"?)");
  check_refused(with_case(R"("variants": "implicit_nma")"), R"(did you mean "implicit_mma"?)");
  check_refused(with_case(R"("pad": 1)"), R"(did you mean "padding"?)");
  check_refused(with_clouds(R"("cases": [{"cloud": "e"}])"), "$.cases[0].cloud: unknown cloud");
  check_refused(with_case(R"("kernel": [[3, 3, 1]])"), R"(written like "3x3x1")");
  check_refused(with_case(R"("kernel": "3x3")"), "one number or three");
  check_refused(with_case(R"("kernel": 3, "kernel": 5)"), "$.cases[0].kernel: the key is given twice");
  check_refused(with_case(R"("channels": [])"), "the list is empty");
  check_refused(with_clouds(R"("version": 2, "novelty": 1)"), "needs a newer latticebench");
  check_refused(with_clouds(R"("cases": [])"), "no \"cases\"");
  check_refused("{\n\"clouds\": {},\n}", "line 3");
  check_refused("", "not valid JSON");
}

TEST_CASE("a sweep as editors save it reads the same") {
  const Names plain = ids_of(parsed(with_case(R"("kernel": "3x3x1", "channels": "8->16", "stride": 2)")));
  CHECK(ids_of(parsed("\xEF\xBB\xBF// mine\r\n" +
                      with_case(R"("kernel": "3 x 3 x 1", /* wide */ "channels": "8 -> 16", "stride": 2.0)") +
                      "\r\n")) == plain);
}

TEST_CASE("input past a limit is refused before it is expanded") {
  const std::string many = numbers_to(1000);
  check_refused(with_case("\"channels\": " + many + ", \"stride\": " + many + ", \"dilation\": " + many +
                          ", \"padding\": " + many),
                "1000000000000 cases, past the limit of 100000");
  check_refused(with_case(R"("kernel": 33)"), "35937 taps is past the limit");
  check_refused(with_case(R"("channels": 8193)"), "limit of 8192");
  check_refused(with_case(R"("stride": "1x1x99999999999")"), "limit of 1024");
  check_refused(std::string(100'000, '['), "nested deeper than the limit of 32");
  check_refused(R"({"clouds": {"c": {"generate": "uniform", "size": 1e12}}})", "limit of 250000000");
  const Scratch scratch;
  const std::string huge = scratch.write("huge.json", std::string(limits::kSweepBytes + 1, ' '));
  CHECK(contains(message_of([&] { load_sweep(huge); }), "limit"));
}

TEST_CASE("a name stays one part of an id") {
  const Sweep sweep =
      parsed(R"({"clouds": {"a/b *": {"generate": "line", "size": 1}}, "cases": [{"cloud": "a/b *"}]})");
  CHECK(sweep.cases.at(0).id == "a%2Fb%20%2A/conv/k3/c32/fp32/forward");
}

TEST_CASE("files are looked for in the data folder, then beside the sweep") {
  const Scratch scratch;
  const std::string file = scratch.write(
      "sweeps/s.json",
      R"({"clouds": {"c": {"files": ["a.xyz", "b.xyz"], "voxel": 1}}, "cases": [{"cloud": "c"}]})");
  scratch.write("sweeps/a.xyz", "0 0 0\n");
  const Sweep lacking = load_sweep(file);
  const std::string message = message_of([&] { CaseLoader(lacking).pose(lacking.cases.at(0)); });
  CHECK(contains(message, "b.xyz"));
  CHECK(contains(message, "--data-dir"));

  const auto b = scratch.write("data/b.xyz", "0 0 0\n1 0 0\n");
  const Sweep whole = load_sweep(file, {.data_dir = b.parent_path()});
  const Problem problem = CaseLoader(whole).pose(whole.cases.at(0)).problem;
  CHECK(problem.input->batches == 2);
  CHECK(problem.rows_in() == 3);
  CHECK(problem.edges == 5);
}

TEST_CASE("the digest follows what is measured") {
  const auto digest = [](const std::string& json) {
    const Sweep sweep = parsed(json);
    return digest_of(sweep, sweep.cases);
  };
  const std::string plain = digest(with_case(R"("kernel": 3)"));
  CHECK(digest(with_case(R"("padding": 1, "description": "the same")")) == plain);
  CHECK(digest(with_case(R"("variants": "direct")")) != plain);
  CHECK(digest(with_clouds(R"("seed": 1, "cases": [{"cloud": "c"}])")) != plain);
}

TEST_CASE("every layer of the matrix survives a layer file") {
  const Scratch scratch;
  for (const Case& one : load_sweep("matrix").cases) {
    CAPTURE(one.id);
    REQUIRE(load_layer_file(scratch.write("layer.json", layer_file_text({one.layer}))).layer == one.layer);
  }
}

TEST_CASE("the matrix has every operator, support, dtype and pass") {
  std::set<std::string> seen;
  for (const Case& one : load_sweep("matrix").cases) {
    const Layer& layer = one.layer;
    seen.insert({name_of(layer.op), name_of(layer.support), name_of(layer.dtype), name_of(layer.pass),
                 name_of(layer.weights)});
  }
  for (const Names& all :
       {names_of(Op{}), names_of(Support{}), names_of(Dtype{}), names_of(Pass{}), names_of(Quantisation{})}) {
    for (const std::string& name : all) CHECK(seen.contains(name));
  }
}

TEST_CASE("shipped sweeps are found by name") {
  CHECK(load_sweep("peer-cases").cases.size() == 48);
  CHECK(load_sweep("gate.json").cases.size() == 27);
  CHECK(contains(message_of([] { load_sweep("quik"); }), "quick"));
}

TEST_CASE("the schema has all the parser's layer keys and names") {
  const JsonNode schema =
      JsonNode::load(find_sweep("quick").parent_path() / "sweep.schema.json").at("definitions");
  for (const LayerKey& key : layer_keys())
    CHECK(schema.at("case").at("properties").find(key.name).has_value());
  const auto listed = [&](const char* key) { return strings(schema.at(key).at("enum")); };
  CHECK(listed("op") == names<Op>());
  CHECK(listed("support") == names<Support>());
  CHECK(listed("dtype") == names<Dtype>());
  CHECK(listed("pass") == names<Pass>());
  CHECK(listed("layout") == names<MapLayout>());
  CHECK(listed("weights") == names<Quantisation>());
  CHECK(listed("activation") == names<Activation>());
  CHECK(strings(schema.at("cloud").at("properties").at("generate").at("enum")) == names<Generator>());
}
