#include "harness/apply.hpp"

#include <cmath>
#include <iostream>
#include <sstream>

#include "cli/commands.hpp"
#include "core/npy.hpp"
#include "reference/random_cases.hpp"
#include "support/catch.hpp"
#include "support/desk.hpp"

namespace lb::test {
namespace {

using Values = std::vector<double>;

std::string spelt(const Values& values) {
  std::vector<std::string> words;
  for (const double value : values) words.push_back(std::isnan(value) ? "nan" : text("{}", value));
  return join(words, " ");
}

class Folder {
 public:
  std::filesystem::path path() const { return scratch_.path() / "case"; }
  std::filesystem::path out() const { return scratch_.path() / "out"; }

  void layer(const std::string& json) const { scratch_.write("case/layer.json", json); }
  void array(const std::string& name, const Shape& shape, const Values& values,
             Element element = Element::f64) const {
    write_npy(path() / (name + ".npy"), Tensor::from_values(element, shape, values));
  }
  void remove(const std::string& name) const { std::filesystem::remove(path() / (name + ".npy")); }
  Values result(const std::string& name) const { return read_npy(out() / (name + ".npy")).values; }

  // The exit status; all that it printed is in `said`.
  int apply(const std::vector<const char*>& options = {}) { return apply_to(out(), options); }
  int apply_to(const std::string& target, const std::vector<const char*>& options = {}) {
    const std::string folder = path();
    std::vector<const char*> words{"latticebench", "apply", folder.c_str(), "--out", target.c_str()};
    words.insert(words.end(), options.begin(), options.end());
    const std::ostringstream captured;
    std::streambuf* const output = std::cout.rdbuf(captured.rdbuf());
    std::streambuf* const errors = std::cerr.rdbuf(captured.rdbuf());
    const int status = cli::run_command_line(static_cast<int>(words.size()), words.data());
    std::cout.rdbuf(output);
    std::cerr.rdbuf(errors);
    said_ = captured.str();
    UNSCOPED_INFO(said_);
    return status;
  }
  bool said(const std::string& words) const { return contains(said_, words); }

 private:
  Scratch scratch_;
  std::string said_;
};

// Voxels 0, 1 and 2 along x, in two windows: the outputs are 1*2 + 10*3 and 100*2.
struct StridedCase : Folder {
  StridedCase() {
    layer(R"({"op": "conv", "kernel": "2x1x1", "stride": 2, "dtype": "fp16"})");
    array("coords", {3, 4}, {0, 2, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0}, Element::i32);
    array("features", {3, 1}, {100, 1, 10});
    array("weights", {2, 1, 1}, {2, 3}, Element::f16);
  }
};

}  // namespace

TEST_CASE("apply writes the output rows, the features and every gradient") {
  StridedCase folder;
  folder.array("bias", {1}, {0.5});
  folder.array("grad", {2, 1}, {1, -2});
  REQUIRE(folder.apply({"--variant", GENERATE("reference", "cpu_gather_gemm")}) == 0);
  CHECK(folder.result("coords") == Values{0, 0, 0, 0, 0, 1, 0, 0});
  CHECK(folder.result("features") == Values{32.5, 200.5});
  CHECK(folder.result("grad_features") == Values{-4, 2, 3});
  CHECK(folder.result("grad_weights") == Values{-199, 10});
  CHECK(folder.result("grad_bias") == Values{-1});
  CHECK(read_npy(folder.out() / "features.npy").stored == NumberType{NumberType::Kind::real, 4});
  CHECK(read_npy(folder.out() / "coords.npy").stored == NumberType{NumberType::Kind::signed_integer, 4});
}

TEST_CASE("arrays are rounded to the dtype, and may lack a batch column or axes of length 1") {
  StridedCase folder;
  folder.array("coords", {3, 3}, {2, 0, 0, 0, 0, 0, 1, 0, 0});
  folder.array("features", {3}, {0, 2049, -1365});
  folder.array("weights", {2}, {2, 3});
  REQUIRE(folder.apply() == 0);
  CHECK(folder.result("features") == Values{2 * 2048 - 3 * 1365, 0});
}

TEST_CASE("target.npy gives the output rows, in its order") {
  StridedCase folder;
  folder.array("target", {3, 4}, {0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0});
  REQUIRE(folder.apply() == 0);
  CHECK(folder.result("features") == Values{200, 0, 32});
}

TEST_CASE("the caller's own outputs are judged") {
  StridedCase folder;
  folder.array("expected", {2, 1}, {32, 200});
  CHECK(folder.apply() == 0);
  CHECK(folder.said("expected.npy: passed"));
  folder.array("expected", {2, 1}, {2, 200});
  CHECK(folder.apply() == 3);
  CHECK(folder.said("voxel (0, 0, 0, 0) (row 0), channel 0: got 2, expected 32"));
  CHECK(folder.said("tap 1 (1, 0, 0) with row 2 is missing"));
  CHECK(folder.result("features") == Values{32, 200});
  folder.array("expected", {2, 1}, {32, std::nan("")});
  CHECK(folder.apply() == 3);
  folder.array("expected", {2, 1}, {32, 200.125});
  CHECK(folder.apply() == 3);
  CHECK(folder.apply({"--allow", "tap-partials"}) == 0);
  folder.remove("expected");
  folder.array("grad", {2, 1}, {1, -2});
  folder.array("expected_grad_weights", {2, 1, 1}, {10, -199});
  CHECK(folder.apply() == 3);
  CHECK(folder.said("expected_grad_weights.npy: wrong"));
}

TEST_CASE("a NaN goes through a max pool and its gradient, as in PyTorch") {
  const double nan = std::nan("");
  Folder folder;
  const bool is_global = GENERATE(false, true);
  folder.layer(is_global ? R"({"op": "global_max_pool"})"
                         : R"({"op": "max_pool", "kernel": 2, "stride": 2})");
  const double second = is_global ? 1 : 0;
  folder.array("coords", {4, 4}, {0, 0, 0, 0, 0, 1, 0, 0, second, 2, 0, 0, second, 3, 0, 0}, Element::i32);
  folder.array("features", {4, 3}, {1, nan, nan, nan, 1, nan, 3, 3, 3, 2, 2, 2});
  folder.array("grad", {2, 3}, {4, 4, 4, 5, 5, 5});
  folder.array("expected", {2, 3}, {nan, nan, nan, 3, 3, 3});
  REQUIRE(folder.apply({"--variant", GENERATE("reference", "auto"), "--device", "cpu"}) == 0);
  CHECK(spelt(folder.result("features")) == "nan nan nan 3 3 3");
  CHECK(folder.result("grad_features") == Values{0, 4, 2, 4, 0, 2, 5, 5, 5, 0, 0, 0});
  folder.array("expected", {2, 3}, {1, nan, nan, 3, 3, 3});
  CHECK(folder.apply() == 3);
  CHECK(folder.said("got 1, expected nan"));
}

TEST_CASE("a NaN in the arrays is neither blamed on a variant nor a way to pass") {
  const double nan = std::nan("");
  StridedCase folder;
  folder.array("features", {3, 1}, {100, nan, 10});
  REQUIRE(folder.apply({"--variant", "cpu_gather_gemm"}) == 0);
  CHECK(spelt(folder.result("features")) == "nan 200");

  folder.layer(R"({"op": "conv", "kernel": "2x1x1", "stride": 2})");
  const std::string faults = plugin_path("faulty_cpu");
  CHECK(folder.apply({"--plugin", faults.c_str(), "--variant", "mirrored_taps"}) == 3);
  CHECK(folder.apply({"--plugin", faults.c_str(), "--variant", "drops_nan"}) == 2);
  CHECK(folder.said("features.npy holds a NaN"));

  folder.array("features", {3, 1}, {nan, nan, 10});
  folder.array("expected", {2, 1}, {nan, nan});
  CHECK(folder.apply() == 3);
  CHECK(folder.said("expected.npy has no element to judge"));
}

TEST_CASE("expected_coords.npy gives the order of the caller's output rows") {
  StridedCase folder;
  folder.array("expected_coords", {2, 4}, {0, 1, 0, 0, 0, 0, 0, 0});
  folder.array("expected", {2, 1}, {200, 32});
  folder.array("grad", {2, 1}, {-2, 1});
  REQUIRE(folder.apply() == 0);
  CHECK(folder.said("expected_coords.npy: passed"));
  CHECK(folder.result("grad_features") == Values{-4, 2, 3});
  folder.array("expected_coords", {1, 4}, {0, 0, 0, 0});
  CHECK(folder.apply() == 3);
  CHECK(folder.said("lacks the output row (0, 1, 0, 0)"));
}

TEST_CASE("a scale, a shift and a residual are applied, the residual in the caller's order of rows") {
  StridedCase folder;
  folder.array("bias", {1}, {1});
  folder.array("channel_scale", {1}, {-2});
  CHECK(folder.apply() == 2);
  CHECK(folder.said("no channel_shift.npy"));
  folder.array("channel_shift", {1}, {0.5});
  folder.array("residual", {2, 1}, {100, 7});
  REQUIRE(folder.apply({"--variant", GENERATE("reference", "cpu_gather_gemm")}) == 0);
  CHECK(folder.result("features") == Values{34.5, -394.5});
  folder.array("expected_coords", {2, 4}, {0, 1, 0, 0, 0, 0, 0, 0});
  folder.array("expected", {2, 1}, {-301.5, -58.5});
  CHECK(folder.apply() == 0);
  folder.array("grad", {2, 1}, {1, 1});
  CHECK(folder.apply() == 2);
  CHECK(folder.said("grad.npy: scale_shift and residual are forward only"));
}

TEST_CASE("voxelize counts the points that it drops") {
  Folder folder;
  folder.layer(R"({"op": "voxelize", "voxel": 0.5})");
  folder.array("points", {3, 3}, {-0.1, 0, 0, 0, std::nan(""), 0, -0.4, 0.2, 0});
  folder.array("features", {3, 1}, {2, 100, 4});
  REQUIRE(folder.apply() == 0);
  CHECK(folder.said("non-finite points dropped: 1"));
  CHECK(folder.result("coords") == Values{0, -1, 0, 0});
  CHECK(folder.result("features") == Values{3});
}

TEST_CASE("an output with no element gives no pass") {
  Folder folder;
  folder.layer(R"({"op": "voxelize", "voxel": 0.5})");
  folder.array("points", {1, 3}, {0, std::nan(""), 0});
  folder.array("features", {1, 1}, {2});
  CHECK(folder.apply() == 0);
  CHECK(folder.apply({"--variant", "cpu_voxel"}) == 3);
  folder.array("expected", {0, 1}, {});
  CHECK(folder.apply() == 3);
  CHECK(folder.said("expected.npy has no element to judge"));
  CHECK(!folder.said("passed"));
}

TEST_CASE("long sums of one sign pass, and omitted rows do not") {
  constexpr int kRows = 60'000;
  Folder folder;
  Values line(size_t{kRows} * 3);
  for (int row = 0; row < kRows; ++row) line[size_t{3} * row] = row;
  folder.layer(R"({"op": "global_avg_pool"})");
  folder.array("coords", {kRows, 3}, line);
  folder.array("features", {kRows, 1}, Values(kRows, 0.1));
  SECTION("a mean") {
    CHECK(folder.apply({"--variant", "cpu_global_pool"}) == 0);
    CHECK(folder.result("features").at(0) == Approx(0.1).epsilon(2e-6));
  }
  SECTION("a voxel's mean") {
    folder.layer(R"({"op": "voxelize", "voxel": 1e6})");
    folder.array("points", {kRows, 3}, line);
    CHECK(folder.apply({"--variant", "cpu_voxel"}) == 0);
  }
  SECTION("a weight gradient") {
    folder.layer(R"({"kernel": "3x1x1", "pass": "wgrad", "bias": true})");
    folder.array("grad", {kRows, 1}, Values(kRows, 0.7));
    CHECK(folder.apply({"--variant", "cpu_gather_gemm"}) == 0);
    folder.array("expected_grad_bias", {1}, {0.7 * kRows});
    CHECK(folder.apply() == 0);
    folder.array("expected_grad_bias", {1}, {0.7 * (kRows - 1)});
    CHECK(folder.apply() == 3);
    CHECK(folder.said("omitted rows cannot be told from lost precision"));
  }
}

TEST_CASE("a file that is not used gets a warning") {
  StridedCase folder;
  folder.array("grads", {2, 1}, {1, 1});
  CHECK(folder.apply() == 0);
  CHECK(folder.said("grads.npy is ignored; did you mean grad.npy?"));
}

TEST_CASE("a bad case is refused with its cause, and nothing is written") {
  const auto refuses = [](const std::string& words, const std::function<void(Folder&)>& damage,
                          const std::vector<const char*>& options = {}) {
    StridedCase folder;
    damage(folder);
    const int status = folder.apply(options);
    INFO(words);
    CHECK((status == 2 && folder.said(words) && !std::filesystem::exists(folder.out())));
  };
  const auto with = [](const std::string& name, const Shape& shape, const Values& values) {
    return [=](Folder& folder) { folder.array(name, shape, values); };
  };
  const auto as = [](const std::string& json) { return [=](Folder& folder) { folder.layer(json); }; };
  refuses("not a folder", [](Folder& folder) { std::filesystem::remove_all(folder.path()); });
  refuses("features.npy: ",
          [](Folder& folder) { std::filesystem::resize_file(folder.path() / "features.npy", 130); });
  refuses("no weights.npy", [](Folder& folder) { folder.remove("weights"); });
  refuses("coords.npy: rows 0 and 2 repeat", with("coords", {3, 3}, {1, 0, 0, 0, 0, 0, 1, 0, 0}));
  refuses("target.npy: rows 0 and 1 repeat", with("target", {2, 3}, {0, 0, 0, 0, 0, 0}));
  refuses("whole numbers", with("coords", {1, 3}, {0.5, 0, 0}));
  refuses("found 4294967296", with("coords", {1, 3}, {0x1p32, 0, 0}));
  refuses("batch index -1", with("coords", {1, 4}, {-1, 0, 0, 0}));
  refuses("features.npy: the shape is [2, 1]; expected [3, 1]", with("features", {2, 1}, {1, 2}));
  refuses("expected [2, 1, 1], as [taps, in, out]", with("weights", {3, 1, 1}, {1, 2, 3}));
  refuses("expected.npy: the shape is [3, 1]", with("expected", {3, 1}, {1, 2, 3}));
  refuses("100000 is too large for fp16", with("features", {3, 1}, {1, 1e5, 1}));
  refuses("expected_features.npy: cannot be judged; this layer's outputs are read from expected.npy",
          with("expected_features", {2, 1}, {32, 200}));
  refuses("expected_grad_bias.npy: cannot be judged", with("expected_grad_bias", {1}, {1}));
  refuses("Expected2.npy: cannot be judged", with("Expected2", {2, 1}, {32, 200}));
  refuses("--allow is for your own outputs", [](Folder&) {}, {"--allow", "tap-partials"});
  refuses("no grad.npy", with("expected_grad_features", {3, 1}, {1, 2, 3}));
  refuses("target.npy: missing", as(R"({"op": "conv_transposed", "kernel": "2x1x1", "stride": 2})"));
  refuses("no bias.npy", as(R"({"kernel": "2x1x1", "bias": true})"));
  refuses("no scales.npy", as(R"({"kernel": "2x1x1", "weights": "int8"})"));
  refuses("needs the key \"voxel\"", as(R"({"op": "devoxelize"})"));
  refuses("from -8 to 7, found 8", [](Folder& folder) {
    folder.layer(R"({"kernel": "2x1x1", "weights": "int4"})");
    folder.array("weights", {2, 1, 1}, {7, 8});
  });
  refuses("cpu_gather_gemm", [](Folder&) {}, {"--variant", "cpu_gather_gem"});
  refuses("--config needs --variant", [](Folder&) {}, {"--config", "fast"});
  refuses("no configuration fast", [](Folder&) {}, {"--variant", "cpu_gather_gemm", "--config", "fast"});
}

TEST_CASE("the outputs never replace a case's arrays") {
  StridedCase folder;
  CHECK(folder.apply_to(folder.path() / ".") == 2);
  CHECK(read_npy(folder.path() / "features.npy").values == Values{100, 1, 10});
}

TEST_CASE("a variant that cannot run the layer says why") {
  StridedCase folder;
  CHECK(folder.apply({"--variant", "cpu_hash_map"}) == 3);
  CHECK(folder.said("has no conv operator"));
}

TEST_CASE("a saved case gives the same problem back, for every operator and pass, and CPU variants pass it") {
  const Folder folder;
  const std::unique_ptr<Device> cpu = open_device(DeviceKind::cpu);
  for (int index = 0; index < 4 * std::ssize(names_of(Op{})) * 2; ++index) {
    const Layer kind = bare_layer(Op{index / 8}, Pass{index % 4});
    if ((kind.pass == Pass::wgrad && !kind.is_conv()) || (kind.op == Op::map && kind.pass != Pass::forward))
      continue;
    const RandomCase one = random_case(kind.op, kind.pass, index);
    INFO(one.text());
    const reference::Posed posed = one.posed();
    const Operands inputs = reference::make_fill(posed, reference::Fill::real, {}, 1);
    write_case_folder(folder.path(), posed.problem, inputs);
    const CaseFolder read = read_case_folder(folder.path());
    CHECK((read.posed.problem.layer == one.layer));
    // A random extent may cut through the rows.
    for (const std::string& note : read.notes) CHECK(contains(note, "outside the `extent`"));
    CHECK(read.inputs.size() == inputs.size());
    const Operands applied = harness::apply_case(read, {}).outputs;
    for (const auto& [role, tensor] :
         reference::rounded_outputs(*reference::solve(posed, inputs, reference::Fill::real))) {
      CHECK((applied.at(role).values() == tensor.values()));
    }
    const bool has_elements = std::ranges::any_of(
        outputs_of(posed.problem), [](const OperandSpec& output) { return element_count(output.shape) > 0; });
    for (const auto& variant : builtin_variants()) {
      if (variant->why_unsupported(posed.problem, cpu->info())) continue;
      const harness::Application application = harness::apply_case(read, {variant.get(), cpu.get()});
      CHECK((!application.judgements.empty() || !has_elements));
      CHECK(application.judgements.size() + application.not_run.size() > 0);
      for (const harness::Judgement& judgement : application.judgements)
        CHECK(judgement.verdict.mismatch.value_or("none") == "none");
    }
  }
}

}  // namespace lb::test
